package dev.mortise.spark.optimizer;

import dev.mortise.spark.query.QueryContext;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Filters a group's large inputs by the keys of its selective ones. It runs a job for each filter.
 */
final class InjectRuntimeFilters implements OptimizerRule {
  @Override
  public LogicalPlan apply(LogicalPlan plan, QueryContext context) {
    return JoinRoot.rewriteGroups(plan, group -> new RuntimeFilterPlanner(context).apply(group));
  }
}
