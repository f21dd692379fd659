package dev.mortise.report;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.mortise.spi.Names;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The comparison of a join's actual rows with those of a reference execution without AQE.
 *
 * @param rangeCount the number of seeded key ranges, excluding those added for hot keys and NULL
 * @param rowCount the number of actual rows that were compared
 */
public record Verification(
    @JsonProperty("status") Status status,
    @JsonProperty("reason") @Nullable String reason,
    @JsonProperty("ranges") int rangeCount,
    @JsonProperty("rows") long rowCount,
    @JsonProperty("coverage") @Nullable Coverage coverage,
    @JsonProperty("differences") @Nullable Differences differences) {

  /** The result of the comparison. */
  public enum Status {
    @JsonProperty("passed")
    PASSED,
    @JsonProperty("failed")
    FAILED,
    @JsonProperty("skipped")
    SKIPPED
  }

  /**
   * The extent of the comparison.
   *
   * @param wholeJoin whether every row was compared
   * @param rangeType {@code key}, or {@code row} for ranges of input rows or of their groups
   * @param keyRanges the compared ranges, unless all were compared; 1024 is the range of NULL keys
   * @param hotRangeCount the number of ranges that were added because they contain a hot key
   * @param sampledTaskCount the number of tasks with at least one compared row
   * @param excludedColumns the nondeterministic columns, each with its cause
   */
  public record Coverage(
      @JsonProperty("seed") long seed,
      @JsonProperty("wholeJoin") boolean wholeJoin,
      @JsonProperty("rangesOf") String rangeType,
      @JsonProperty("keyRanges") List<Integer> keyRanges,
      @JsonProperty("hotRanges") int hotRangeCount,
      @JsonProperty("nullKeyRows") long nullKeyRowCount,
      @JsonProperty("pinnedRows") long pinnedRowCount,
      @JsonProperty("tasksSampled") int sampledTaskCount,
      @JsonProperty("tasks") int taskCount,
      @JsonProperty("leftOut") Map<String, String> excludedColumns) {}

  /**
   * The differences between the actual and the expected rows.
   *
   * @param rangeCount the number of key ranges whose row count or checksum differs
   * @param file the path of the file with the differing rows
   */
  public record Differences(
      @JsonProperty("missing") long missingCount,
      @JsonProperty("extra") long extraCount,
      @JsonProperty("changed") long changedCount,
      @JsonProperty("columns") List<String> columns,
      @JsonProperty("ranges") int rangeCount,
      @JsonProperty("file") @Nullable String file) {}

  public static Verification ofSkipped(String reason) {
    return new Verification(Status.SKIPPED, reason, 0, 0, null, null);
  }

  public Verification withReason(String newReason) {
    return new Verification(status, newReason, rangeCount, rowCount, coverage, differences);
  }

  public String formatSummary() {
    String extent = coverage != null && coverage.wholeJoin() ? "all %d rows" : "%d sampled rows";
    return Names.toKebabCase(status)
        + (status == Status.PASSED ? " on " + extent.formatted(rowCount) : "")
        + (reason == null ? "" : " (" + reason + ")");
  }
}
