package dev.mortise.connectors.table;

import static java.util.stream.Collectors.joining;

import dev.mortise.connectors.publish.PartitionPaths;
import dev.mortise.spi.Names;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.AnalysisException;

/**
 * Updates a file table's partitions in its catalog. An external table keeps the directory of a
 * dropped partition, so only the directories that a commit wrote are added.
 */
record PartitionCatalog(SparkTable table) {
  /** Spark would convert a timestamp to a local time, which can be ambiguous. */
  private static final Map<String, String> KEEP_VALUES =
      Map.of("spark.sql.legacy.skipTypeValidationOnAlterPartition", "true");

  /** {@code addedEntries} are relative to the table's directory, which is the empty string. */
  void synchronize(List<String> addedEntries) {
    TableMetadata metadata = table.getMetadata();
    int columnCount = metadata.partitionColumns().size();
    List<List<String>> partitions =
        addedEntries.stream()
            .map(entry ->
                Stream.of(entry.split("/"))
                    .filter(name -> name.contains("="))
                    .limit(columnCount)
                    .toList())
            .distinct()
            .toList();
    String repair = "MSCK REPAIR TABLE " + table.getQuotedName();
    if (partitions.stream().anyMatch(names -> names.size() < columnCount)
        || (columnCount > 0 && !tracksPartitions())) {
      // The whole directory was replaced, or no partition can have been dropped.
      table.executeSql(repair + " SYNC PARTITIONS");
    } else if (columnCount > 0) {
      table.executeSql(repair + " DROP PARTITIONS");
      if (!partitions.isEmpty()) {
        String clauses =
            partitions.stream()
                .map(names -> formatPartition(names, metadata.location()))
                .collect(joining(" "));
        table.runWithSettings(
            KEEP_VALUES,
            () ->
                table.executeSql(
                    "ALTER TABLE %s ADD IF NOT EXISTS %s"
                        .formatted(table.getQuotedName(), clauses)));
      }
    }
    table.refreshCache();
  }

  /** Spark's catalog API does not expose this, but SHOW PARTITIONS requires it. */
  private boolean tracksPartitions() {
    try {
      table.executeSql("SHOW PARTITIONS " + table.getQuotedName());
      return true;
    } catch (Exception e) {
      if (e instanceof AnalysisException) {
        return false;
      }
      throw e;
    }
  }

  private static String formatPartition(List<String> directoryNames, Path location) {
    return "PARTITION (%s) LOCATION %s"
        .formatted(
            directoryNames.stream()
                .map(name -> PartitionPaths.parseDirectoryName(name).orElseThrow())
                .map(value ->
                    Names.quoteIdentifier(value.getKey())
                        + " = "
                        + SparkTable.quoteString(value.getValue()))
                .collect(joining(", ")),
            SparkTable.quoteString(location + "/" + String.join("/", directoryNames)));
  }
}
