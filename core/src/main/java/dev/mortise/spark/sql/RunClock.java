package dev.mortise.spark.sql;

import dev.mortise.spark.compat.Expressions;
import dev.mortise.spark.compat.Plans;
import dev.mortise.spark.compat.Trees;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.CurrentDate;
import org.apache.spark.sql.catalyst.expressions.CurrentTimestampLike;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.LocalTimestamp;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Binds the current time of every query in a run to one instant. Spark reads the clock for each
 * query, so two sinks could otherwise use different dates.
 */
public final class RunClock {
  private RunClock() {}

  public static Dataset<Row> bindTime(Instant now, Dataset<Row> rows) {
    LogicalPlan plan = rows.queryExecution().analyzed();
    return plan.containsPattern(TreePattern.CURRENT_LIKE())
        ? Plans.toDataset(rows.sparkSession(), replaceCurrentTime(plan, now))
        : rows;
  }

  private static LogicalPlan replaceCurrentTime(LogicalPlan plan, Instant now) {
    return Trees.rewriteUp(
        plan, node -> Trees.rewriteExpressions(node, part -> replaceCurrentTime(part, now)));
  }

  private static Expression replaceCurrentTime(Expression part, Instant now) {
    if (part instanceof CurrentTimestampLike) {
      return Expressions.literal(now);
    }
    if (part instanceof CurrentDate date) {
      return Expressions.literal(LocalDate.ofInstant(now, date.zoneId()));
    }
    if (part instanceof LocalTimestamp local) {
      return Expressions.literal(LocalDateTime.ofInstant(now, local.zoneId()));
    }
    return part instanceof SubqueryExpression subquery
        ? subquery.withNewPlan(replaceCurrentTime(subquery.plan(), now))
        : part;
  }
}
