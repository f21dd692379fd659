package dev.mortise.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The stored record that makes a commit final.
 *
 * @param sinks the sinks' targets, in the order of their completion
 * @param targets every participant's {@link CommitParticipant#getTarget}
 */
record CommitDecision(
    @JsonProperty("version") int version,
    @JsonProperty("commitId") String commitId,
    @JsonProperty("runKey") @Nullable String runKey,
    @JsonProperty("definition") String definition,
    @JsonProperty("inputs") String inputs,
    @JsonProperty("idempotent") boolean idempotent,
    @JsonProperty("sinks") List<String> sinks,
    @JsonProperty("targets") List<String> targets) {
  static final int VERSION = 1;
  private static final ObjectMapper JSON = new ObjectMapper();

  static CommitDecision parse(String json) throws IOException {
    JsonNode tree = JSON.readTree(json);
    if (tree.path("version").asInt() != VERSION) {
      throw new IOException(
          "a commit decision has version %s, and this Mortise reads version %d"
              .formatted(tree.path("version"), VERSION));
    }
    return JSON.treeToValue(tree, CommitDecision.class);
  }

  boolean hasRunKey(String key) {
    return key.equals(runKey);
  }

  boolean hasFingerprintOf(RunIdentity run) {
    return definition.equals(run.definition()) && inputs.equals(run.inputs());
  }

  /**
   * An interrupted append with other parameters may still be retried, so its decision is kept. So
   * are those of a backfill's other days, whose incremental inputs would be empty in a rerun.
   */
  boolean isSupersededBy(RunIdentity run) {
    boolean isSameBackfill = run.isBackfill() && inputs.equals(run.inputs());
    return runKey != null
        || definition.equals(run.definition())
        || (!isSameBackfill && (idempotent || run.idempotent()));
  }

  String toJson() throws IOException {
    return JSON.writeValueAsString(this);
  }
}
