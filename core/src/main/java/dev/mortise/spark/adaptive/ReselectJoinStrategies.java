package dev.mortise.spark.adaptive;

import static dev.mortise.spark.compat.Scala.list;

import dev.mortise.join.Side;
import dev.mortise.spark.compat.Scala;
import dev.mortise.spark.compat.Trees;
import dev.mortise.spark.plan.JoinNode;
import dev.mortise.spark.query.JoinMarker;
import dev.mortise.spark.query.PlannedJoin;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.analysis.UpdateAttributeNullability;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.LogicalQueryStage;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.adaptive.AQEPropagateEmptyRelation;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;

/** Selects each join's strategy again from the measured sizes, whenever a query stage finishes. */
public final class ReselectJoinStrategies extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    return Trees.rewriteUp(removeEmptyJoins(plan), ReselectJoinStrategies::reselectStrategy);
  }

  /**
   * Spark's rule for this is excluded and called from here, so that what it removes can be
   * reported.
   */
  private static LogicalPlan removeEmptyJoins(LogicalPlan plan) {
    Map<PlannedJoin, Join> before = findJoins(plan);
    before.forEach((planned, join) ->
        Stream.of(Side.values())
            .filter(side -> isMaterializedEmpty(side.select(join.left(), join.right())))
            .forEach(side -> planned.emptySide = side));
    LogicalPlan after = AQEPropagateEmptyRelation.apply(plan);
    if (after.equals(plan)) {
      return plan;
    }
    Set<PlannedJoin> remaining = findJoins(after).keySet();
    before.keySet().stream()
        .filter(join -> !remaining.contains(join))
        .forEach(join -> join.removedAsEmpty = true);
    return UpdateAttributeNullability.apply(after);
  }

  private static Map<PlannedJoin, Join> findJoins(LogicalPlan plan) {
    Map<PlannedJoin, Join> joins = new HashMap<>();
    Trees.ofType(Join.class, Trees.streamNodes(plan))
        .forEach(join ->
            JoinMarker.find(join)
                .flatMap(JoinMarker::findPlannedJoin)
                .ifPresent(planned -> joins.put(planned, join)));
    return joins;
  }

  private static boolean isMaterializedEmpty(LogicalPlan side) {
    return side instanceof LogicalQueryStage stage
        && stage.physicalPlan() instanceof QueryStageExec queryStage
        && queryStage.isMaterialized()
        && Scala.toOptional(queryStage.getRuntimeStatistics().rowCount())
            .filter(rows -> rows.signum() == 0)
            .isPresent();
  }

  private static LogicalPlan reselectStrategy(LogicalPlan node) {
    return JoinMarker.find(node)
        .flatMap(JoinMarker::findBinding)
        .filter(
            _ -> list(node.children()).stream().noneMatch(ReselectJoinStrategies::isBeingBroadcast))
        .<LogicalPlan>map(binding ->
            binding.applyDecision(
                (Join) node,
                binding
                    .query()
                    .getStrategySelector()
                    .reselect(binding.join(), JoinNode.of(node).orElseThrow())))
        .orElse(node);
  }

  private static boolean isBeingBroadcast(LogicalPlan side) {
    return side instanceof LogicalQueryStage stage
        && stage.physicalPlan() instanceof BroadcastQueryStageExec;
  }
}
