package dev.mortise.launch;

import dev.mortise.report.Engine;
import dev.mortise.spi.Library;
import java.util.Map;
import java.util.regex.Pattern;

/** An optional library that has a separate build for each {@link SparkRelease}. */
@SuppressWarnings("ImmutableEnumChecker") // The settings are immutable maps.
public enum SparkLibrary {
  DELTA(
      "Delta Lake",
      "type=(read|write)-delta|format=delta|spark\\.sql\\..*=.*(io\\.delta\\.|DeltaCatalog).*",
      "io.delta.sql.DeltaSparkSessionExtension",
      Map.of(
          "spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension",
          "spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")),
  ICEBERG(
      "Iceberg",
      "type=(read|write)-iceberg|format=iceberg|spark\\.sql\\..*=.*org\\.apache\\.iceberg\\..*",
      "org.apache.iceberg.spark.SparkCatalog",
      Map.of()),
  COMET(
      "Comet",
      Pattern.quote(Engine.SETTING + "=true") + "|spark\\.plugins=.*CometPlugin.*",
      "org.apache.spark.CometPlugin",
      Map.of(
          "spark.plugins", "org.apache.spark.CometPlugin",
          "spark.shuffle.manager",
              "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
          "spark.memory.offHeap.enabled", "true"));

  final String displayName;
  final Pattern neededBy;
  final String markerClass;
  final Map<String, String> settings;

  SparkLibrary(
      String displayName, String neededBy, String markerClass, Map<String, String> settings) {
    this.displayName = displayName;
    this.neededBy = Pattern.compile(neededBy);
    this.markerClass = markerClass;
    this.settings = settings;
  }

  /** A library that is already on the class path needs no package in {@code release}. */
  Library toLibrary(SparkRelease release) {
    return new Library(
        displayName, neededBy, markerClass, release.findPackage(this).orElse(""), settings);
  }
}
