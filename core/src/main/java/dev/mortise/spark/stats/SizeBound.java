package dev.mortise.spark.stats;

import static dev.mortise.spark.compat.Scala.list;

import dev.mortise.join.SideSize.Certainty;
import dev.mortise.spark.plan.JoinNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import scala.collection.immutable.Seq;

/** The row count and column widths of a plan, from which memory is planned. */
record SizeBound(double rowCount, Certainty certainty, Map<ExprId, Width> widths) {
  static final double MAX_ESTIMATE = 1e13;

  /** The variable-length bytes of a column in an average row. */
  record Width(double bytes, boolean isCertain) {
    static final Width FIXED = new Width(0, true);
  }

  static SizeBound ofJoin(JoinNode join, SizeBound left, SizeBound right) {
    if (!join.kind().outputsRight()) {
      return left.filter();
    }
    Map<ExprId, Width> widths = new HashMap<>(left.widths);
    widths.putAll(right.widths);
    double rowCount =
        join.keys().isEmpty()
            ? Math.min(MAX_ESTIMATE, left.rowCount * right.rowCount)
            : Math.max(left.rowCount, right.rowCount);
    return new SizeBound(rowCount, Certainty.ESTIMATED, widths);
  }

  static SizeBound ofUnion(Union union, List<SizeBound> inputs) {
    Map<ExprId, Width> widths = new HashMap<>();
    for (int input = 0; input < inputs.size(); input++) {
      List<Attribute> columns = list(union.children().apply(input).output());
      for (int index = 0; index < columns.size(); index++) {
        widths.merge(
            union.output().apply(index).exprId(),
            inputs.get(input).getWidth(columns.get(index)),
            (a, b) -> new Width(Math.max(a.bytes, b.bytes), a.isCertain && b.isCertain));
      }
    }
    return new SizeBound(
        inputs.stream().mapToDouble(SizeBound::rowCount).sum(),
        inputs.stream()
            .map(SizeBound::certainty)
            .reduce(Certainty.KNOWN, SizeBound::chooseLessCertain),
        widths);
  }

  private static Certainty chooseLessCertain(Certainty first, Certainty second) {
    return first.compareTo(second) >= 0 ? first : second;
  }

  /** Returns the bound after an operator that may drop any number of rows. */
  SizeBound filter() {
    return limit(rowCount);
  }

  SizeBound limit(double maxRowCount) {
    // The remaining rows may be the widest ones, so the bound on bytes must not shrink.
    double scale = rowCount / Math.max(1, Math.min(rowCount, maxRowCount));
    Map<ExprId, Width> scaled = new HashMap<>();
    widths.forEach((id, width) -> scaled.put(id, new Width(width.bytes * scale, width.isCertain)));
    return new SizeBound(
        Math.min(rowCount, maxRowCount),
        chooseLessCertain(certainty, Certainty.UPPER_BOUND),
        scaled);
  }

  SizeBound withEstimatedRowCount(double newRowCount) {
    return new SizeBound(newRowCount, Certainty.ESTIMATED, widths);
  }

  SizeBound project(Seq<NamedExpression> columns) {
    Map<ExprId, Width> projected = new HashMap<>();
    list(columns).forEach(column -> projected.put(column.exprId(), getWidth((Expression) column)));
    return new SizeBound(rowCount, certainty, projected);
  }

  SizeBound aggregate(Aggregate aggregate) {
    SizeBound projected = project(aggregate.aggregateExpressions());
    return aggregate.groupingExpressions().isEmpty()
        ? new SizeBound(1, Certainty.KNOWN, projected.widths)
        : projected.filter();
  }

  Width getWidth(Expression value) {
    if (UnsafeRow.isFixedLength(value.dataType())) {
      return Width.FIXED;
    }
    if (UnsafeRow.isMutable(value.dataType()) || value instanceof Literal) {
      return new Width(
          value instanceof Literal constant ? String.valueOf(constant.value()).length() : 16, true);
    }
    if (value instanceof Attribute column) {
      return widths.getOrDefault(column.exprId(), new Width(value.dataType().defaultSize(), false));
    }
    if (value instanceof Alias || value instanceof GetStructField) {
      return getWidth(value.children().head());
    }
    double inputBytes =
        list(value.children()).stream().mapToDouble(child -> getWidth(child).bytes).sum();
    return new Width(Math.max(inputBytes, value.dataType().defaultSize()), false);
  }
}
