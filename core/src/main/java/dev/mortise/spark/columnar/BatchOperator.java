package dev.mortise.spark.columnar;

import dev.mortise.spark.vector.Batch;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.execution.SparkPlan;

/** The implementation of a {@link ColumnarExec}. */
public interface BatchOperator {
  /** Runs on the driver, after the subqueries of the node's expressions. */
  JavaRDD<Batch> execute(List<SparkPlan> children);
}
