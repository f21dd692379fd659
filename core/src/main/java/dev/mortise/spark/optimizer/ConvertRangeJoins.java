package dev.mortise.spark.optimizer;

import dev.mortise.spark.compat.Plans;
import dev.mortise.spark.compat.Trees;
import dev.mortise.spark.plan.OrderedJoin;
import dev.mortise.spark.query.QueryContext;
import dev.mortise.spark.query.RangeJoins;
import dev.mortise.spi.MortiseException;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Makes the joins with a range predicate use a sorted index. */
final class ConvertRangeJoins implements OptimizerRule {
  @Override
  public LogicalPlan apply(LogicalPlan plan, QueryContext context) {
    if (!Plans.readsInputFile(plan)) {
      return RangeJoins.convert(
          OptimizerRule.mapInputs(plan, input -> apply(input, context)), context);
    }
    if (Trees.streamNodes(plan).anyMatch(OrderedJoin.class::isInstance)) {
      throw MortiseException.invalid(
          "input_file_name() has no value after an as-of join; set file-column on the source"
              + " instead");
    }
    return plan;
  }
}
