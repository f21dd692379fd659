package dev.mortise.yaml;

import dev.mortise.graph.StageGraph;
import dev.mortise.spi.Input;
import java.util.Map;

/** Maps local stage names to pipeline-wide ones, at the top level or in one use of a group. */
record Namespace(Map<String, String> stages, Parameters parameters) {
  /** Resolves {@code stage} or {@code stage.output}. A name outside the group is unchanged. */
  String resolveStage(String name) {
    String stage = StageGraph.getStageName(new Input(name));
    return stages.getOrDefault(stage, stage) + name.substring(stage.length());
  }

  /** Resolves a table name in SQL, which is case-insensitive. */
  String resolveTable(String table) {
    return stages.containsKey(table)
        ? resolveStage(table)
        : resolveStage(
            stages.keySet().stream().filter(table::equalsIgnoreCase).findFirst().orElse(table));
  }
}
