package dev.mortise.report;

import com.fasterxml.jackson.annotation.JsonProperty;

/** The engine that executes the sinks' queries. */
public enum Engine {
  @JsonProperty("spark")
  SPARK,
  @JsonProperty("comet")
  COMET;

  /** The Spark setting that stores the choice of engine. A cluster may already set it. */
  public static final String SETTING = "spark.comet.enabled";

  public String toSettingValue() {
    return Boolean.toString(this == COMET);
  }
}
