package dev.mortise.report;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A node of the pipeline's graph.
 *
 * @param rowCount null for a stage that Spark fused with adjacent ones; for a source, the rows read
 *     after pruning
 */
public record StageReport(
    @JsonProperty("stage") String stage,
    @JsonProperty("type") String type,
    @JsonProperty("inputs") List<String> inputs,
    @JsonProperty("location") String location,
    @JsonProperty("rows") @Nullable Long rowCount) {}
