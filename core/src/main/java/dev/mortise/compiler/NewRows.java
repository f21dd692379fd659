package dev.mortise.compiler;

import dev.mortise.graph.Pipeline;
import dev.mortise.graph.StageGraph;
import dev.mortise.graph.StageSpec;
import dev.mortise.spi.Input;
import dev.mortise.transform.CheckStage;
import dev.mortise.transform.JoinStage;
import dev.mortise.transform.ScdStage;
import dev.mortise.transform.UnionStage;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Predicate;

/** Finds the stages that output no row that an earlier run has output. */
public final class NewRows {
  private NewRows() {}

  /** Returns whether every row of {@code stage} derives from a row of an incremental stage. */
  public static boolean isOnlyOutputOf(StageSpec stage, Pipeline pipeline) {
    return isOnlyOutputOf(stage, pipeline, StageSpec::isIncremental);
  }

  static boolean isOnlyOutputOf(
      StageSpec target, Pipeline pipeline, Predicate<StageSpec> isIncremental) {
    Set<String> matching = new HashSet<>();
    Predicate<Input> isNew = input -> matching.contains(StageGraph.getStageName(input));
    for (StageSpec stage : pipeline.stages()) {
      if (isIncremental.test(stage) || inheritsNewRows(stage, isNew)) {
        matching.add(stage.name());
      }
    }
    return matching.contains(target.name());
  }

  /** The stages of a query or a plugin are assumed to be joined. */
  private static boolean inheritsNewRows(StageSpec stage, Predicate<Input> isNew) {
    return switch (stage.options()) {
      case ScdStage.Options _ -> false;
      case UnionStage.Options union -> union.inputs().stream().allMatch(isNew);
      case CheckStage.Options check -> isNew.test(check.input());
      case JoinStage.Options join ->
          switch (join.how()) {
            case INNER, SEMI, CROSS -> isNew.test(join.left()) || isNew.test(join.right());
            case LEFT, ANTI -> isNew.test(join.left());
            case RIGHT -> isNew.test(join.right());
            case FULL -> isNew.test(join.left()) && isNew.test(join.right());
          };
      default -> stage.inputs().stream().anyMatch(isNew);
    };
  }
}
