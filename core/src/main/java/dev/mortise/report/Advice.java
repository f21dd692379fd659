package dev.mortise.report;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * A performance problem and its remedy.
 *
 * @param location the line to change, or else that of the stage
 */
public record Advice(
    @JsonProperty("stage") String stage,
    @JsonProperty("cause") Cause cause,
    @JsonProperty("finding") String finding,
    @JsonProperty("change") String recommendation,
    @JsonProperty("location") String location) {
  /** The category of a performance problem. */
  public enum Cause {
    @JsonProperty("straggler")
    STRAGGLER,
    @JsonProperty("slow-scan")
    SLOW_SCAN,
    @JsonProperty("spill")
    SPILL,
    @JsonProperty("row-explosion")
    ROW_EXPLOSION,
    @JsonProperty("broadcast-near-limit")
    BROADCAST_NEAR_LIMIT
  }

  @Override
  public String toString() {
    return "%s: '%s': %s; %s".formatted(location, stage, finding, recommendation);
  }
}
