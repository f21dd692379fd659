package dev.mortise.spark.optimizer;

import dev.mortise.spark.query.QueryContext;
import org.apache.spark.sql.catalyst.optimizer.ReplaceCTERefWithRepartition;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Runs Spark's next rule early, so that each join's subtree can be executed on its own. */
final class InlineCommonTables implements OptimizerRule {
  @Override
  public LogicalPlan apply(LogicalPlan plan, QueryContext context) {
    return ReplaceCTERefWithRepartition.apply(plan);
  }
}
