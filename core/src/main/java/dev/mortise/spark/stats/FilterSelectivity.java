package dev.mortise.spark.stats;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.StringPredicate;
import org.apache.spark.sql.catalyst.expressions.StringRegexExpression;

/** Estimates the fraction of rows that a filter keeps. */
final class FilterSelectivity {
  private static final double EQUALITY_SELECTIVITY = 0.1;
  private static final double UNKNOWN_SELECTIVITY = 0.5;

  /** A table of at most this many rows is assumed to list codes or names, each of them once. */
  private static final int MAX_LOOKUP_TABLE_ROWS = 1_000;

  private record RangePredicate(ExprId column, double selectivity, ValueRange remaining) {}

  private FilterSelectivity() {}

  static RowEstimate applyFilter(List<Expression> conjuncts, RowEstimate input) {
    Map<ExprId, Double> domains = new HashMap<>(input.domains());
    Map<ExprId, ValueRange> ranges = new HashMap<>(input.ranges());
    List<RuntimeFilter.Probe> runtimeFilters =
        conjuncts.stream().flatMap(term -> RuntimeFilter.findProbe(term).stream()).toList();
    double selectivity = 1;
    for (RuntimeFilter.Probe filterTerm : runtimeFilters) {
      selectivity *= filterTerm.filter().estimateSelectivity(input.getDomain(filterTerm.column()));
      domains.merge(filterTerm.column().exprId(), filterTerm.filter().getKeyCount(), Math::min);
    }
    if (runtimeFilters.isEmpty()) {
      for (Expression term : conjuncts) {
        RowEstimate narrowed = new RowEstimate(input.rowCount(), domains, ranges);
        selectivity *= estimateSelectivity(term, narrowed);
        // The upper bound of a BETWEEN applies to the range that its lower bound has left.
        findRangePredicate(term, narrowed)
            .ifPresent(predicate -> ranges.put(predicate.column(), predicate.remaining()));
      }
    }
    return new RowEstimate(input.rowCount() * selectivity, domains, ranges);
  }

  private static double estimateSelectivity(Expression filterTerm, RowEstimate input) {
    return switch (filterTerm) {
      case And and ->
          estimateSelectivity(and.left(), input) * estimateSelectivity(and.right(), input);
      case Or or ->
          Math.min(
              1, estimateSelectivity(or.left(), input) + estimateSelectivity(or.right(), input));
      case Not not -> Math.max(EQUALITY_SELECTIVITY, 1 - estimateSelectivity(not.child(), input));
      case IsNotNull _ -> 1;
      case EqualTo _, EqualNullSafe _ when filterTerm.children().last().foldable() ->
          estimateEquality(filterTerm.children().head(), input);
      case In in -> Math.min(1, in.list().size() * estimateEquality(in.value(), input));
      case StringPredicate _, StringRegexExpression _ -> EQUALITY_SELECTIVITY;
      default ->
          findRangePredicate(filterTerm, input)
              .map(RangePredicate::selectivity)
              .orElse(UNKNOWN_SELECTIVITY);
    };
  }

  private static double estimateEquality(Expression column, RowEstimate input) {
    return input.findRange(column).isPresent() || input.getDomain(column) <= MAX_LOOKUP_TABLE_ROWS
        ? 1 / input.getDomain(column)
        : EQUALITY_SELECTIVITY;
  }

  private static Optional<RangePredicate> findRangePredicate(
      Expression filterTerm, RowEstimate input) {
    boolean isUpperBound = filterTerm instanceof LessThan || filterTerm instanceof LessThanOrEqual;
    if ((isUpperBound
            || filterTerm instanceof GreaterThan
            || filterTerm instanceof GreaterThanOrEqual)
        && filterTerm.children().head() instanceof Attribute column
        && filterTerm.children().last() instanceof Literal constant
        && constant.value() instanceof Number number) {
      long bound = number.longValue();
      return input
          .findRange(column)
          .map(range -> {
            long clamped = Math.max(range.min(), Math.min(range.max(), bound));
            return isUpperBound
                ? new RangePredicate(
                    column.exprId(),
                    range.getFractionBelow(bound + 1.0),
                    new ValueRange(range.min(), clamped))
                : new RangePredicate(
                    column.exprId(),
                    1 - range.getFractionBelow((double) bound),
                    new ValueRange(clamped, range.max()));
          });
    }
    return Optional.empty();
  }
}
