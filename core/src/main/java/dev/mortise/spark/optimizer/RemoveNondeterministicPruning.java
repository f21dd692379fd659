package dev.mortise.spark.optimizer;

import dev.mortise.spark.compat.Expressions;
import dev.mortise.spark.compat.Trees;
import dev.mortise.spark.plan.DeterminismAnalyzer;
import dev.mortise.spark.query.QueryContext;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Removes dynamic pruning whose second evaluation of the join's other side could return different
 * keys.
 */
final class RemoveNondeterministicPruning implements OptimizerRule {
  @Override
  public LogicalPlan apply(LogicalPlan plan, QueryContext context) {
    return OptimizerRule.rewriteDown(
        plan,
        node ->
            Trees.rewriteExpressions(
                node,
                part ->
                    part instanceof DynamicPruningSubquery pruning
                            && !new DeterminismAnalyzer(pruning.plan()).isExact(pruning.buildKeys())
                        ? Expressions.TRUE
                        : part));
  }
}
