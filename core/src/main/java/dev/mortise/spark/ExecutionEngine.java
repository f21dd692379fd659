package dev.mortise.spark;

import dev.mortise.report.Engine;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Runs the queries of a run's sinks. The reference for verification always runs on Spark's own
 * operators.
 */
public interface ExecutionEngine {
  /** Selects the engine of a run. */
  interface Factory {
    /**
     * Returns an engine that is inactive in the session.
     *
     * @param requestedSettings the pipeline's own Spark settings
     * @param notes receives the reason if an engine that the cluster enables cannot be used
     */
    ExecutionEngine create(
        SparkSession session, Map<String, String> requestedSettings, Consumer<String> notes);
  }

  /** Spark's operators and Mortise's, on the JVM. */
  ExecutionEngine JVM = () -> Engine.SPARK;

  Engine getName();

  /**
   * Returns whether the engine has its own implementation of expressions and uses off-heap memory.
   * All of a sink's rows are then verified.
   */
  default boolean isNative() {
    return false;
  }

  /** Makes the engine run the session's following queries. */
  default void activate() {}

  default void deactivate() {}

  /** Configures the session for one query of a sink. */
  default void prepareQuery(LogicalPlan query) {}

  /** Returns why the engine did not run an operator, if there is a known reason. */
  default Optional<String> explainFallback(SparkPlan operator) {
    return Optional.empty();
  }
}
