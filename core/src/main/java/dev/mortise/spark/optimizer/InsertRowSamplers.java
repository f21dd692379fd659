package dev.mortise.spark.optimizer;

import dev.mortise.spark.query.QueryContext;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Replaces each {@link JoinRoot} with the node that samples its rows, if they are verified. */
final class InsertRowSamplers implements OptimizerRule {
  @Override
  public LogicalPlan apply(LogicalPlan plan, QueryContext context) {
    return OptimizerRule.rewriteUp(
        plan,
        node ->
            node instanceof JoinRoot root
                ? root.getArgument()
                    .sampled
                    .<LogicalPlan>map(join -> join.insertSamplers(root.child()))
                    .orElse(root.child())
                : node);
  }
}
