package dev.mortise.spark.compat;

import static dev.mortise.spark.compat.Scala.seq;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnaryExecNode;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * An operator whose output is its input. It has the members of a Scala case class of two fields.
 */
public abstract class PassThroughExec<T extends Serializable> extends SparkPlan
    implements UnaryExecNode {
  private static final long serialVersionUID = 1;

  public final T argument;
  public final SparkPlan child;

  public PassThroughExec(T argument, SparkPlan child) {
    this.argument = argument;
    this.child = child;
  }

  @Override
  public SparkPlan child() {
    return child;
  }

  @Override
  public Seq<Attribute> output() {
    return child.output();
  }

  @Override
  public Partitioning outputPartitioning() {
    return child.outputPartitioning();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return child.outputOrdering();
  }

  @Override
  public Seq<SparkPlan> children() {
    return seq(List.of(child));
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
    return withNewChildInternal(children.head());
  }

  @Override
  public int productArity() {
    return 2;
  }

  @Override
  public Object productElement(int index) {
    return index == 0 ? argument : child;
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof PassThroughExec;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof PassThroughExec<?> node
        && argument.equals(node.argument)
        && child.equals(node.child);
  }

  @Override
  public int hashCode() {
    return Objects.hash(argument, child);
  }
}
