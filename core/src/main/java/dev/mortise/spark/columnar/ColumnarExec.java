package dev.mortise.spark.columnar;

import static dev.mortise.spark.compat.Scala.list;
import static dev.mortise.spark.compat.Scala.seq;

import dev.mortise.spark.compat.Rdds;
import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.BatchIterator;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * Replaces one of Spark's operators, and takes its output, partitioning, ordering, metrics and
 * subqueries.
 */
public final class ColumnarExec extends SparkPlan {
  private static final long serialVersionUID = 1;

  private final transient BatchOperator operator;
  private final SparkPlan original;
  private final Seq<Expression> originalExpressions;
  private final Seq<SparkPlan> children;

  /**
   * Catalyst copies a node by reflection, through the constructor that takes its product elements.
   */
  public ColumnarExec(
      BatchOperator operator,
      SparkPlan original,
      Seq<Expression> originalExpressions,
      Seq<SparkPlan> children) {
    this.operator = operator;
    this.original = original;
    this.originalExpressions = originalExpressions;
    this.children = children;
  }

  static ColumnarExec replace(
      SparkPlan original, List<SparkPlan> children, BatchOperator operator) {
    ColumnarExec node = new ColumnarExec(operator, original, original.expressions(), seq(children));
    node.copyTagsFrom(original);
    return node;
  }

  /**
   * The function is created when the node runs, since binding copies expressions whose subqueries
   * must have finished.
   */
  static SparkPlan mapBatches(
      SparkPlan original,
      SparkPlan input,
      Supplier<Rdds.PartitionFunction<Batch, Batch>> createFunction) {
    return replace(
        original,
        List.of(input),
        children ->
            Rdds.mapPartitions(BatchInputs.read(children.getFirst()), createFunction.get()));
  }

  public SparkPlan getOriginal() {
    return original;
  }

  @Override
  public RDD<ColumnarBatch> doExecuteColumnar() {
    return Rdds.mapPartitions(
            computeBatches(), (_, batches) -> BatchIterator.toColumnarBatches(batches))
        .rdd();
  }

  /** Unlike {@link #executeColumnar}, it leaves lazy columns unloaded. */
  JavaRDD<Batch> executeBatches() {
    return executeQuery(this::computeBatches);
  }

  private JavaRDD<Batch> computeBatches() {
    return BatchInputs.countRows(operator.execute(list(children)), original);
  }

  /** Equal stages must have equal canonical forms, so that AQE reuses them. */
  @Override
  public SparkPlan doCanonicalize() {
    return original.canonicalized();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    throw new UnsupportedOperationException(nodeName() + " outputs only batches");
  }

  @Override
  public boolean supportsColumnar() {
    return true;
  }

  @Override
  public String nodeName() {
    return "Columnar" + original.nodeName();
  }

  @Override
  public String argString(int maxFields) {
    return original.argString(maxFields);
  }

  @Override
  public Seq<Attribute> output() {
    return original.output();
  }

  @Override
  public AttributeSet producedAttributes() {
    return original.producedAttributes();
  }

  @Override
  public Partitioning outputPartitioning() {
    return original.outputPartitioning();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return original.outputOrdering();
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return original.metrics();
  }

  @Override
  public Seq<SparkPlan> children() {
    return children;
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> newChildren) {
    return new ColumnarExec(operator, original, originalExpressions, newChildren);
  }

  @Override
  public int productArity() {
    return 4;
  }

  @Override
  public Object productElement(int index) {
    return Arrays.asList(operator, original, originalExpressions, children).get(index);
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof ColumnarExec;
  }
}
