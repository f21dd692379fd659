package dev.mortise.report;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * The resource usage of a run's tasks.
 *
 * @param peakMemoryBytes the maximum execution memory of any task
 */
public record Cost(
    @JsonProperty("shuffleBytes") long shuffleBytes,
    @JsonProperty("spilledBytes") long spilledBytes,
    @JsonProperty("peakMemory") long peakMemoryBytes,
    @JsonProperty("longestTaskMillis") long longestTaskMillis) {
  public static final Cost NONE = new Cost(0, 0, 0, 0);

  public Cost plus(Cost other) {
    return new Cost(
        shuffleBytes + other.shuffleBytes,
        spilledBytes + other.spilledBytes,
        Math.max(peakMemoryBytes, other.peakMemoryBytes),
        Math.max(longestTaskMillis, other.longestTaskMillis));
  }
}
