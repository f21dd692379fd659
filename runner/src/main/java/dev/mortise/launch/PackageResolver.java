package dev.mortise.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.mortise.spi.MortiseException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.text.ParseException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.ivy.Ivy;
import org.apache.ivy.core.LogOptions;
import org.apache.ivy.core.module.descriptor.DefaultDependencyDescriptor;
import org.apache.ivy.core.module.descriptor.DefaultModuleDescriptor;
import org.apache.ivy.core.module.id.ModuleRevisionId;
import org.apache.ivy.core.report.ResolveReport;
import org.apache.ivy.core.resolve.ResolveOptions;
import org.apache.ivy.core.settings.IvySettings;
import org.apache.ivy.util.DefaultMessageLogger;
import org.apache.ivy.util.Message;
import org.apache.spark.SparkConf;
import org.apache.spark.util.MavenUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Resolves Maven coordinates to local jars, with the settings and the cache of spark-submit's
 * {@code --packages}. It records each result, so that later runs need no resolution.
 */
public final class PackageResolver {
  private static final Logger LOG = LoggerFactory.getLogger(PackageResolver.class);
  private static final String IVY_CONFIGURATION = "default";

  private final SparkConf conf;
  private final PrintStream discardedOutput =
      new PrintStream(OutputStream.nullOutputStream(), false, UTF_8);

  public PackageResolver(SparkConf conf) {
    this.conf = conf;
    Message.setDefaultLogger(new DefaultMessageLogger(-1));
  }

  private interface Resolution {
    List<String> resolve(String coordinates) throws IOException, ParseException;
  }

  /** Returns the jars of the packages and of their dependencies, other than Spark and Scala. */
  public List<String> resolveLibraries(List<String> packages) {
    return packages.isEmpty()
        ? List.of()
        : resolveOnce(packages, "MORTISE_PLUGINS", this::downloadLibraries);
  }

  /** Returns the class path of an embedded Spark. */
  public List<String> resolveSpark(SparkRelease release) {
    return resolveOnce(
        release.getRuntimePackages(), "MORTISE_SPARK_CLASSPATH", this::downloadSpark);
  }

  private synchronized List<String> resolveOnce(
      List<String> packages, String offlineVariable, Resolution resolution) {
    String coordinates = String.join(",", packages);
    try {
      Path directory = loadSettings(false).getDefaultIvyUserDir().toPath().resolve("mortise");
      Path record =
          directory.resolve(UUID.nameUUIDFromBytes(coordinates.getBytes(UTF_8)) + ".classpath");
      Optional<List<String>> recorded = readRecord(record);
      if (recorded.isPresent()) {
        return recorded.get();
      }
      // Ivy's cache is not safe for concurrent processes.
      try (FileChannel lockFile =
              FileChannel.open(Files.createDirectories(directory).resolve("lock"), CREATE, WRITE);
          var _ = lockFile.lock()) {
        LOG.info("Downloading {}; this happens once", coordinates);
        List<String> jars = resolution.resolve(coordinates);
        // A snapshot or a version range may resolve differently next time.
        if (!coordinates.matches(".*(SNAPSHOT|latest\\.|[+\\[(]).*")) {
          Files.move(
              Files.write(directory.resolve("pending"), jars),
              record,
              StandardCopyOption.ATOMIC_MOVE);
        }
        return jars;
      }
    } catch (IOException | ParseException | RuntimeException e) {
      throw new MortiseException(
          MortiseException.Kind.RUN_FAILED,
          "cannot download %s: %s; set spark.jars.repositories to a mirror, or put the jars in %s"
              .formatted(coordinates, e.getMessage(), offlineVariable),
          e);
    }
  }

  private static Optional<List<String>> readRecord(Path record) throws IOException {
    return Files.exists(record)
        ? Optional.of(Files.readAllLines(record))
            .filter(jars -> jars.stream().map(Path::of).allMatch(Files::exists))
        : Optional.empty();
  }

  private IvySettings loadSettings(boolean useMavenCache) {
    Option<String> repositories = conf.getOption("spark.jars.repositories");
    Option<String> cache = conf.getOption("spark.jars.ivy");
    return conf.contains("spark.jars.ivySettings")
        ? MavenUtils.loadIvySettings(
            conf.get("spark.jars.ivySettings"), repositories, cache, discardedOutput)
        : MavenUtils.buildIvySettings(repositories, cache, useMavenCache, discardedOutput);
  }

  private List<String> downloadLibraries(String coordinates) {
    return CollectionConverters.asJava(
        MavenUtils.resolveMavenCoordinates(
            coordinates,
            loadSettings(true),
            Option.apply(loadSettings(false)),
            true,
            MavenUtils.resolveMavenCoordinates$default$5(),
            false,
            discardedOutput));
  }

  /** Calls Ivy directly, because {@link MavenUtils} always excludes Spark's own artifacts. */
  private List<String> downloadSpark(String coordinates) throws IOException, ParseException {
    DefaultModuleDescriptor module =
        DefaultModuleDescriptor.newDefaultInstance(
            ModuleRevisionId.newInstance("dev.mortise", "embedded-spark", "1"));
    for (String coordinate : coordinates.split(",", -1)) {
      String[] parts = coordinate.split(":", -1);
      DefaultDependencyDescriptor dependency =
          new DefaultDependencyDescriptor(
              module,
              ModuleRevisionId.newInstance(parts[0], parts[1], parts[2]),
              false,
              false,
              true);
      dependency.addDependencyConfiguration(IVY_CONFIGURATION, IVY_CONFIGURATION);
      module.addDependency(dependency);
    }
    ResolveOptions options = new ResolveOptions().setOutputReport(false);
    options.setLog(LogOptions.LOG_QUIET);
    // Maven's cache can hold a POM without its jar, which Ivy treats as a failure.
    ResolveReport report = Ivy.newInstance(loadSettings(false)).resolve(module, options);
    if (report.hasError()) {
      throw new IOException(String.join("; ", report.getAllProblemMessages()));
    }
    return Stream.of(report.getAllArtifactsReports())
        .filter(artifact -> artifact.getExt().equals("jar"))
        .map(artifact -> artifact.getLocalFile().getAbsolutePath())
        .toList();
  }
}
