package dev.mortise.launch;

import static java.util.stream.Collectors.joining;

import dev.mortise.graph.OptionValue;
import dev.mortise.graph.Pipeline;
import dev.mortise.spi.Library;
import dev.mortise.spi.MortiseException;
import java.net.URL;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;

/** Finds the optional libraries that a pipeline needs, and the Spark release that they run on. */
final class Libraries {
  private static final Set<String> LIST_SETTINGS = Set.of("spark.sql.extensions", "spark.plugins");

  /** Finds 4.1 in the URL of a class in delta-spark_4.1_2.13-4.4.1.jar. */
  private static final Pattern SPARK_VERSION_IN_JAR_NAME =
      Pattern.compile("(\\d+\\.\\d+)_2\\.1\\d[^/]*\\.jar!");

  private final List<String> values;
  private final List<Library> pluginLibraries;
  private final SparkRelease runningRelease;
  private final ClassLoader loader;

  /**
   * Inspects the pipeline's values.
   *
   * @param extraValues further {@code name=value} pairs to match, such as the report's path
   */
  Libraries(
      Pipeline pipeline,
      List<Library> pluginLibraries,
      List<String> extraValues,
      SparkRelease runningRelease,
      ClassLoader loader) {
    this.values =
        Stream.concat(
                OptionValue.listForPipeline(pipeline).stream().map(OptionValue::toString),
                extraValues.stream())
            .toList();
    this.pluginLibraries = pluginLibraries;
    this.runningRelease = runningRelease;
    this.loader = loader;
  }

  private boolean isNeeded(Pattern neededBy) {
    return values.stream().anyMatch(neededBy.asMatchPredicate());
  }

  private Optional<URL> findClass(String className) {
    return Optional.ofNullable(loader.getResource(className.replace('.', '/') + ".class"));
  }

  private Stream<Library> streamNeeded() {
    return Stream.concat(
            Stream.of(SparkLibrary.values()).map(library -> library.toLibrary(runningRelease)),
            pluginLibraries.stream())
        .filter(library -> isNeeded(library.neededBy()));
  }

  List<Library> findMissing() {
    return streamNeeded().filter(library -> findClass(library.marker()).isEmpty()).toList();
  }

  /** Returns the Spark version that the library's jar on the class path has in its name. */
  private Optional<String> findBuildVersion(SparkLibrary library) {
    return findClass(library.markerClass)
        .flatMap(url -> SPARK_VERSION_IN_JAR_NAME.matcher(url.toString()).results().findFirst())
        .map(match -> match.group(1));
  }

  private boolean runsOn(SparkLibrary library, SparkRelease release) {
    return findBuildVersion(library)
        .map(release.getMinorVersion()::equals)
        .orElseGet(() -> release.findPackage(library).isPresent());
  }

  /** A library that cannot run on the current Spark, and the release to use instead. */
  record ReleaseChange(SparkLibrary cause, SparkRelease release, List<String> missingPackages) {}

  /**
   * Returns the release that embedded Spark must change to. A jar in {@code MORTISE_PLUGINS} counts
   * even if the pipeline does not name it, because Spark loads its services.
   */
  Optional<ReleaseChange> findReleaseChange() {
    List<SparkLibrary> used =
        Stream.of(SparkLibrary.values())
            .filter(
                library -> isNeeded(library.neededBy) || findClass(library.markerClass).isPresent())
            .toList();
    Optional<SparkLibrary> cause =
        used.stream().filter(library -> !runsOn(library, runningRelease)).findFirst();
    if (cause.isEmpty()) {
      return Optional.empty();
    }
    SparkRelease release =
        Stream.of(SparkRelease.values())
            .filter(candidate -> used.stream().allMatch(library -> runsOn(library, candidate)))
            .findFirst()
            .orElseThrow(() ->
                MortiseException.invalid(
                    "no Spark release runs %s with the jars in MORTISE_PLUGINS; remove those, or use the builds for Spark %s"
                        .formatted(
                            used.stream()
                                .map(library -> library.displayName)
                                .collect(joining(" and ")),
                            SparkRelease.SPARK_4_1.getMinorVersion())));
    return Optional.of(
        new ReleaseChange(
            cause.get(),
            release,
            used.stream()
                .filter(library -> findClass(library.markerClass).isEmpty())
                .flatMap(library -> release.findPackage(library).stream())
                .toList()));
  }

  /** Fails if a needed library, or the build of it on the class path, is for another Spark. */
  void requireCompatible() {
    for (SparkLibrary library : SparkLibrary.values()) {
      if (isNeeded(library.neededBy) && !runsOn(library, runningRelease)) {
        throw MortiseException.invalid(describeIncompatibility(library));
      }
    }
  }

  private String describeIncompatibility(SparkLibrary library) {
    Optional<String> matchingPackage = runningRelease.findPackage(library);
    if (matchingPackage.isPresent()) {
      return "%s's jar is built for Spark %s, and this is Spark %s; use %s"
          .formatted(
              library.displayName,
              findBuildVersion(library).orElseThrow(),
              runningRelease.getMinorVersion(),
              matchingPackage.get());
    }
    SparkRelease release =
        Stream.of(SparkRelease.values())
            .filter(candidate -> candidate.findPackage(library).isPresent())
            .findFirst()
            .orElseThrow();
    return "%s has no build for Spark %s; use Spark %s with Hadoop %s and %s, or run locally with bin/mortise, which fetches them"
        .formatted(
            library.displayName,
            runningRelease.getMinorVersion(),
            release.getVersion(),
            SparkRelease.HADOOP_VERSION,
            release.findPackage(library).orElseThrow());
  }

  /** Throws if a library is missing. On a cluster, only spark-submit can distribute jars. */
  void requirePresent() {
    List<Library> missing = findMissing();
    if (!missing.isEmpty()) {
      throw MortiseException.invalid(
          "the pipeline needs %s; add this to spark-submit: --packages %s"
              .formatted(
                  missing.stream().map(Library::name).collect(joining(" and ")),
                  missing.stream().map(Library::packages).collect(joining(","))));
    }
  }

  /** Adds the libraries' settings, without overriding the user's. */
  void configure(SparkConf conf) {
    streamNeeded().forEach(library -> addSettings(conf, library.settings()));
  }

  static void addSettings(SparkConf conf, Map<String, String> settings) {
    settings.forEach((key, value) -> {
      conf.setIfMissing(key, value);
      if (LIST_SETTINGS.contains(key) && !conf.get(key).contains(value)) {
        conf.set(key, conf.get(key) + "," + value);
      }
    });
  }
}
