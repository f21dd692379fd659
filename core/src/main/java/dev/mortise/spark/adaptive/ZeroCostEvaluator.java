package dev.mortise.spark.adaptive;

import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.CostEvaluator;

/**
 * Makes AQE accept every new plan. Spark's evaluator rejects a plan with more shuffles, which would
 * keep a broadcast that was measured as too large. Mortise's rules account for shuffles themselves.
 */
public final class ZeroCostEvaluator implements CostEvaluator {
  /** The constructor of Spark's SimpleCost differs between versions. */
  private static final org.apache.spark.sql.execution.adaptive.Cost ZERO_COST = other -> 0;

  @Override
  public org.apache.spark.sql.execution.adaptive.Cost evaluateCost(SparkPlan plan) {
    return ZERO_COST;
  }
}
