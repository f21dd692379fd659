package dev.mortise.spark.optimizer;

import dev.mortise.spark.compat.Trees;
import dev.mortise.spark.query.QueryContext;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.UnionLoop;

/** A rewrite of a whole logical plan that keeps its rows. It runs once for each query. */
interface OptimizerRule {
  LogicalPlan apply(LogicalPlan plan, QueryContext context);

  /**
   * Rewrites the children and the subqueries of a node. It does not enter a recursive query,
   * because Spark optimizes each of its iterations as a separate query.
   */
  static LogicalPlan mapInputs(LogicalPlan node, UnaryOperator<LogicalPlan> rewrite) {
    return node instanceof UnionLoop
        ? node
        : mapSubqueries(node.mapChildren(rewrite::apply), rewrite);
  }

  static LogicalPlan mapSubqueries(LogicalPlan node, UnaryOperator<LogicalPlan> rewrite) {
    return Trees.rewriteExpressions(
        node,
        part ->
            part instanceof SubqueryExpression subquery
                ? subquery.withNewPlan(rewrite.apply(subquery.plan()))
                : part);
  }

  /** Applies a rewrite to every node, inputs first. */
  static LogicalPlan rewriteUp(LogicalPlan node, UnaryOperator<LogicalPlan> rewrite) {
    return rewrite.apply(mapInputs(node, input -> rewriteUp(input, rewrite)));
  }

  /** Applies a rewrite to every node, and then to the inputs of its result. */
  static LogicalPlan rewriteDown(LogicalPlan node, UnaryOperator<LogicalPlan> rewrite) {
    return mapInputs(rewrite.apply(node), input -> rewriteDown(input, rewrite));
  }
}
