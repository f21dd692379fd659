package dev.mortise.report;

import com.fasterxml.jackson.annotation.JsonProperty;
import org.jspecify.annotations.Nullable;

/**
 * The effective value of a setting, and its source.
 *
 * @param stage the join to which it applies, or null if it applies to the whole run
 */
public record SettingReport(
    @JsonProperty("stage") @Nullable String stage,
    @JsonProperty("name") String name,
    @JsonProperty("value") String value,
    @JsonProperty("source") String source) {}
