package dev.mortise.spark.optimizer;

import dev.mortise.spark.query.QueryContext;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Moves the joins of a group that drop rows before those that do not. */
final class ReorderJoins implements OptimizerRule {
  @Override
  public LogicalPlan apply(LogicalPlan plan, QueryContext context) {
    return JoinRoot.rewriteGroups(
        plan,
        new JoinGroupReorderer(
                context.getEstimator(), context.getEnvironment().getMinRowsToRewrite())
            ::apply);
  }
}
