package dev.mortise.spark.compat;

import static dev.mortise.spark.compat.Scala.seq;

import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.UnaryNode;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * A logical node whose output is its input. It has the members of a Scala case class of two fields.
 */
public abstract class PassThroughNode<T> extends LogicalPlan implements UnaryNode {
  private final T argument;
  private final LogicalPlan child;

  protected PassThroughNode(T argument, LogicalPlan child) {
    this.argument = argument;
    this.child = child;
  }

  public final T getArgument() {
    return argument;
  }

  @Override
  public LogicalPlan child() {
    return child;
  }

  @Override
  public Seq<Attribute> output() {
    return child.output();
  }

  /** Subclasses may read the input by position, so no column may be pruned from it. */
  @Override
  public AttributeSet references() {
    return child.outputSet();
  }

  @Override
  public Seq<LogicalPlan> children() {
    return seq(List.of(child));
  }

  @Override
  public LogicalPlan withNewChildrenInternal(IndexedSeq<LogicalPlan> children) {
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
    return other instanceof PassThroughNode;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof PassThroughNode<?> node
        && argument.equals(node.argument)
        && child.equals(node.child);
  }

  @Override
  public int hashCode() {
    return Objects.hash(argument, child);
  }
}
