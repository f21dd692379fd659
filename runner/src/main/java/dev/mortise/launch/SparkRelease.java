package dev.mortise.launch;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The supported Spark releases, newest first, and the build of each library for each of them. */
public enum SparkRelease {
  SPARK_4_3("4.3.0", Map.of(SparkLibrary.DELTA, "io.delta:delta-spark_4.3_2.13:4.5.0")),
  SPARK_4_2("4.2.1", Map.of(SparkLibrary.DELTA, "io.delta:delta-spark_4.2_2.13:4.4.1")),
  SPARK_4_1(
      "4.1.4",
      Map.of(
          SparkLibrary.DELTA, "io.delta:delta-spark_4.1_2.13:4.4.1",
          SparkLibrary.ICEBERG, "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
          SparkLibrary.COMET, "org.apache.datafusion:comet-spark-spark4.1_2.13:1.2.0"));

  /** The Hadoop of every fetched release. Spark 4.1's own does not start on Java 25. */
  static final String HADOOP_VERSION = "3.5.0";

  private final String version;

  @SuppressWarnings("ImmutableEnumChecker") // Map.of is immutable.
  private final Map<SparkLibrary, String> packages;

  SparkRelease(String version, Map<SparkLibrary, String> packages) {
    this.version = version;
    this.packages = packages;
  }

  /** Returns the release with the same major and minor number as {@code version}. */
  static Optional<SparkRelease> findByVersion(String version) {
    return Stream.of(values())
        .filter(release -> (version + ".").startsWith(release.getMinorVersion() + "."))
        .findFirst();
  }

  String getVersion() {
    return version;
  }

  /** Returns the major and minor number, such as {@code 4.1}. */
  String getMinorVersion() {
    return version.substring(0, version.lastIndexOf('.'));
  }

  /** Returns the Maven coordinates of the library's build for this release, if it has one. */
  public Optional<String> findPackage(SparkLibrary library) {
    return Optional.ofNullable(packages.get(library));
  }

  /** Returns the Maven coordinates that resolve to an embedded Spark of this release. */
  List<String> getRuntimePackages() {
    return List.of(
        "org.apache.spark:spark-sql_2.13:" + version,
        "org.apache.hadoop:hadoop-client-api:" + HADOOP_VERSION,
        "org.apache.hadoop:hadoop-client-runtime:" + HADOOP_VERSION);
  }
}
