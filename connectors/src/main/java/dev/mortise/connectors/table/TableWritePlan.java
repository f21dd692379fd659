package dev.mortise.connectors.table;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.mortise.connectors.write.MergeOptions;
import dev.mortise.connectors.write.TableMode;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A write to a Delta or Iceberg table, as its journal stores it. The JSON keys are a stored format.
 *
 * @param baseVersion the version that the write follows; null for a table with no commit of data
 * @param exclusive whether the rows were computed from {@code baseVersion}, so that any later
 *     commit is a conflict
 * @param schema the staged rows' schema, as Spark's JSON
 */
record TableWritePlan(
    @JsonProperty("mode") TableMode mode,
    @JsonProperty("keys") List<String> keys,
    @JsonProperty("partitions") List<Map<String, String>> partitions,
    @JsonProperty("settings") Map<String, String> settings,
    @JsonProperty("baseVersion") @Nullable String baseVersion,
    @JsonProperty("exclusive") boolean exclusive,
    @JsonProperty("stagedDirectory") String stagedDirectory,
    @JsonProperty("stagedFileCount") int stagedFileCount,
    @JsonProperty("schema") String schema,
    @JsonProperty("changes") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Changes changes) {
  /**
   * What a merge does beyond an upsert.
   *
   * @param marksDeletions whether the staged rows have {@link MergeOptions#DELETED_COLUMN}
   * @param sequence the column of both the table and the staged rows whose higher value wins
   */
  record Changes(
      @JsonProperty("marksDeletions") boolean marksDeletions,
      @JsonProperty("sequence") @Nullable String sequence,
      @JsonProperty("deleteMissing") boolean deleteMissing) {
    static @Nullable Changes of(MergeOptions merge) {
      return merge.marksDeletions() || merge.deleteMissing()
          ? new Changes(
              merge.marksDeletions(),
              merge.sequenceBy().filter(_ -> merge.storesSequence()).orElse(null),
              merge.deleteMissing())
          : null;
    }
  }

  boolean marksDeletions() {
    return changes != null && changes.marksDeletions();
  }

  boolean replacesWholeTable(SparkTable table) {
    return mode == TableMode.OVERWRITE_ALL
        || (mode == TableMode.OVERWRITE && !table.getMetadata().isPartitioned());
  }

  boolean replacesWrittenPartitions(SparkTable table) {
    return mode == TableMode.OVERWRITE && partitions.isEmpty() && !replacesWholeTable(table);
  }
}
