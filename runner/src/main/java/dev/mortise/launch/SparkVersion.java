package dev.mortise.launch;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.Properties;

/** Checks the versions of Spark and Hadoop. It loads none of their classes, which may not link. */
public final class SparkVersion {
  /** Hadoop before 3.4.3 calls Subject.getSubject, which always throws on Java 25. */
  private static final String INCOMPATIBLE_HADOOP = "3\\.([0-3]\\.|4\\.[0-2](?!\\d)).*";

  private SparkVersion() {}

  /** Returns the error message if Mortise cannot run on the Spark that {@code loader} has. */
  public static Optional<String> findIncompatibility(ClassLoader loader) {
    Optional<String> spark = readSparkVersion(loader);
    if (spark.isEmpty()) {
      return Optional.of(
          "Spark is not on the class path; run bin/mortise, or pass this jar to spark-submit");
    }
    if (SparkRelease.findByVersion(spark.get()).isEmpty()) {
      return Optional.of(
          "Mortise runs on Spark 4.1 to 4.3, and this is Spark %s; use another cluster, or bin/mortise, which includes Spark"
              .formatted(spark.get()));
    }
    return readVersion(loader, "common-version-info.properties")
        .filter(hadoop -> hadoop.matches(INCOMPATIBLE_HADOOP))
        .map(hadoop ->
            "Hadoop %s does not run on Java 25; use Spark %s, or replace this Spark's hadoop-client-api and hadoop-client-runtime jars with %s"
                .formatted(
                    hadoop, SparkRelease.SPARK_4_3.getVersion(), SparkRelease.HADOOP_VERSION));
  }

  static SparkRelease getRunningRelease() {
    return readSparkVersion(SparkVersion.class.getClassLoader())
        .flatMap(SparkRelease::findByVersion)
        .orElseThrow();
  }

  private static Optional<String> readSparkVersion(ClassLoader loader) {
    return readVersion(loader, "spark-version-info.properties");
  }

  private static Optional<String> readVersion(ClassLoader loader, String resourceName) {
    try (InputStream content = loader.getResourceAsStream(resourceName)) {
      if (content == null) {
        return Optional.empty();
      }
      Properties build = new Properties();
      build.load(content);
      return Optional.of(build.getProperty("version", "unknown"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
