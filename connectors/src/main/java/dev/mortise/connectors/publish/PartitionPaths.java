package dev.mortise.connectors.publish;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Hive path conventions: {@code column=value} directories and hidden names. */
public final class PartitionPaths {
  /** The partition value that represents NULL. */
  public static final String NULL_VALUE = "__HIVE_DEFAULT_PARTITION__";

  private static final Pattern ESCAPE = Pattern.compile("%(\\p{XDigit}{2})");

  private PartitionPaths() {}

  /** Escapes glob characters, because Spark treats every path as a glob. */
  public static String escapeGlobs(Path path) {
    return path.toString().replaceAll("[\\\\{}\\[\\]*?]", "\\\\$0");
  }

  public static boolean isHidden(Path path) {
    String name = path.getName();
    return name.startsWith(".") || (name.startsWith("_") && !name.contains("="));
  }

  /** Lists the entries that are not hidden, sorted by name. */
  public static List<FileStatus> listVisible(FileSystem fileSystem, Path directory)
      throws IOException {
    return Stream.of(fileSystem.listStatus(directory, path -> !isHidden(path))).sorted().toList();
  }

  public static Optional<Map.Entry<String, String>> parseDirectoryName(String directoryName) {
    String[] parts = directoryName.split("=", 2);
    return parts.length == 2
        ? Optional.of(Map.entry(unescape(parts[0]), unescape(parts[1])))
        : Optional.empty();
  }

  /** Returns the values of the consecutive partition directories that end at {@code directory}. */
  public static Map<String, String> parsePartitionValues(Path directory) {
    Map<String, String> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (Path ancestor = directory;
        ancestor != null && ancestor.getName().contains("=");
        ancestor = ancestor.getParent()) {
      parseDirectoryName(ancestor.getName())
          .ifPresent(value -> values.putIfAbsent(value.getKey(), value.getValue()));
    }
    return values;
  }

  private static String unescape(String text) {
    return ESCAPE
        .matcher(text)
        .replaceAll(code ->
            Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 16))));
  }
}
