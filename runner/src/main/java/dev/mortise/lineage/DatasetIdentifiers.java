package dev.mortise.lineage;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mortise.graph.OptionValue;
import dev.mortise.graph.Pipeline;
import dev.mortise.graph.SecretDetector;
import dev.mortise.graph.StageSpec;
import io.openlineage.client.utils.DatasetIdentifier;
import io.openlineage.client.utils.filesystem.FilesystemDatasetUtils;
import io.openlineage.client.utils.jdbc.JdbcDatasetUtils;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLDecoder;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Identifies the dataset of a source or a sink, by OpenLineage's naming conventions. */
final class DatasetIdentifiers {
  private DatasetIdentifiers() {}

  /** Returns whether the stage names a table whose schema or directory is resolved at run time. */
  static boolean needsResolution(StageSpec stage) {
    return OptionValue.listForStage(stage).stream().anyMatch(value -> value.name().equals("table"));
  }

  static DatasetIdentifier identify(
      Pipeline pipeline, StageSpec stage, Optional<String> location, Configuration hadoop) {
    UnaryOperator<String> redact = SecretDetector.createRedactor(pipeline);
    Function<String, Optional<String>> findOption =
        name ->
            OptionValue.listForStage(stage).stream()
                .filter(value -> value.name().equals(name))
                .map(value -> redact.apply(value.text()))
                .findFirst();
    Optional<String> table = findOption.apply("table");
    Optional<String> database = findOption.apply("url").filter(url -> url.startsWith("jdbc:"));
    String fallbackName = pipeline.name() + "." + stage.name();
    if (database.isPresent()) {
      // A table's location is its server, a slash, and the parts of its full name.
      List<String> parts =
          location
              .filter(_ -> table.isPresent())
              .map(resolved ->
                  Stream.of(
                          resolved
                              .substring(resolved.indexOf("/", "jdbc://".length()) + 1)
                              .split("/", -1))
                      .map(part -> URLDecoder.decode(part, UTF_8))
                      .toList())
              .orElse(List.of(table.orElse(fallbackName)));
      DatasetIdentifier server =
          JdbcDatasetUtils.getDatasetIdentifier(database.get(), parts, new Properties());
      return location.isPresent() && table.isPresent()
          ? new DatasetIdentifier(String.join(".", parts), server.getNamespace())
          : server;
    }
    return findOption
        .apply("path")
        .or(() -> location.filter(resolved -> table.isPresent() && !resolved.startsWith("table:")))
        .map(path ->
            FilesystemDatasetUtils.fromLocation(qualifyPath(new Path(path), hadoop).toUri()))
        .or(() -> table.map(name -> new DatasetIdentifier(name, "spark-catalog")))
        .orElseGet(() -> new DatasetIdentifier(fallbackName, "mortise"));
  }

  private static Path qualifyPath(Path path, Configuration hadoop) {
    try {
      return path.toUri().getScheme() == null ? FileSystem.get(hadoop).makeQualified(path) : path;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
