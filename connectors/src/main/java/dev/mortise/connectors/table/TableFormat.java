package dev.mortise.connectors.table;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** The behaviour that differs between versioned table formats. */
sealed interface TableFormat permits DeltaFormat, IcebergFormat {
  TableFormat DELTA = new DeltaFormat();
  TableFormat ICEBERG = new IcebergFormat();

  /**
   * One commit in a table's history.
   *
   * @param mortiseId the id of the Mortise commit that made it, or an empty string
   * @param changesRows false for maintenance, such as compaction
   */
  record TableCommit(String mortiseId, String operation, boolean changesRows) {}

  static Optional<TableFormat> findByProvider(String provider) {
    return Stream.of(DELTA, ICEBERG)
        .filter(format -> format.getProvider().equalsIgnoreCase(provider))
        .findFirst();
  }

  String getProvider();

  /** Returns the name of the subdirectory that contains the table's commit files. */
  String getLogDirectory();

  /** Makes the table in {@code directory} resolvable in {@code sessions}, and returns its name. */
  List<String> registerTable(Path directory, List<SparkSession> sessions);

  /** Returns empty for a table that has never had a commit of data. */
  Optional<String> findCurrentVersion(SparkTable table);

  /**
   * Returns a text that identifies the columns and the rows of a version, even if the table was
   * recreated.
   */
  String identifyContent(SparkTable table, Optional<String> version);

  /** Returns the commits after a version, and fails if some of them have expired. */
  List<TableCommit> listCommitsAfter(SparkTable table, @Nullable String version);

  /** Returns the latest commit that changed rows, unless there is none or it has expired. */
  Optional<TableCommit> findLastChange(SparkTable table);

  /** Returns whether the table's last change restored an earlier version, or replaced the table. */
  boolean isRolledBack(SparkTable table);

  /** Returns the session settings that record {@code commitId} in the table's commit. */
  Map<String, String> createCommitSettings(SparkTable table, String commitId);

  /** Rejects session settings under which a write would not be a regular commit. */
  void validateSession(SparkTable table);

  /** Fails before the commit decision if the table would reject the write after it. */
  void validateWrite(SparkTable table, Dataset<Row> rows, TableWritePlan plan);

  /** Reverts the commits of a version 1 journal, which were made before the decision. */
  void restoreVersion(SparkTable table, @Nullable String version, String commitMarker);
}
