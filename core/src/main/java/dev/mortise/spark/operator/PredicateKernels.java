package dev.mortise.spark.operator;

import static dev.mortise.spark.compat.Scala.list;

import dev.mortise.spark.compat.Expressions;
import dev.mortise.spark.operator.Kernels.Kernel;
import dev.mortise.spark.vector.Decimals;
import dev.mortise.spark.vector.HeapVector;
import dev.mortise.spark.vector.ValueKind;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DatetimeType;
import org.apache.spark.sql.types.IntegralType;
import org.jspecify.annotations.Nullable;

/** The {@link Kernels} of predicates. Each returns 1 for true and 0 for false. */
final class PredicateKernels {
  // The outcomes of a comparison, as bits.
  private static final int LESS = 1;
  private static final int EQUAL = 2;
  private static final int GREATER = 4;

  private PredicateKernels() {}

  static Optional<Kernel> find(Expression predicate) {
    return switch (predicate) {
      case EqualTo _ -> findComparison(predicate, EQUAL);
      case LessThan _ -> findComparison(predicate, LESS);
      case LessThanOrEqual _ -> findComparison(predicate, LESS | EQUAL);
      case GreaterThan _ -> findComparison(predicate, GREATER);
      case GreaterThanOrEqual _ -> findComparison(predicate, GREATER | EQUAL);
      case IsNull test -> findUnary(test.child(), PredicateKernels::testNulls);
      case Not not -> findUnary(not.child(), PredicateKernels::negate);
      case EqualNullSafe test when test.right().equals(Expressions.TRUE) ->
          findUnary(test.left(), PredicateKernels::testTrue);
      case In test
          when test.value().dataType() instanceof IntegralType
              && list(test.list()).stream()
                  .allMatch(
                      value -> value instanceof Literal literal && literal.value() != null) -> {
        long[] values =
            list(test.list()).stream()
                .mapToLong(value -> ((Number) ((Literal) value).value()).longValue())
                .toArray();
        yield findUnary(test.value(), column -> testMembership(column, values))
            .filter(_ -> values.length > 0);
      }
      default -> Optional.empty();
    };
  }

  private static Optional<Kernel> findUnary(
      Expression operand, UnaryOperator<HeapVector> function) {
    return Kernels.find(operand).map(kernel -> Kernels.map(kernel, function));
  }

  private static HeapVector toFlags(long[] flags, boolean @Nullable [] nulls) {
    return HeapVector.of(DataTypes.BooleanType, flags.length, flags, nulls);
  }

  private static HeapVector testNulls(HeapVector column) {
    long[] flags = new long[column.getSize()];
    for (int row = 0; column.hasNull() && row < flags.length; row++) {
      flags[row] = column.isNullAt(row) ? 1 : 0;
    }
    return toFlags(flags, null);
  }

  private static HeapVector negate(HeapVector column) {
    long[] values = column.getValues();
    long[] flags = new long[column.getSize()];
    for (int row = 0; row < flags.length; row++) {
      flags[row] = values[row] ^ 1;
    }
    return toFlags(flags, column.getNulls());
  }

  private static HeapVector testTrue(HeapVector column) {
    long[] flags = Arrays.copyOf(column.getValues(), column.getSize());
    for (int row = 0; column.hasNull() && row < flags.length; row++) {
      flags[row] &= column.isNullAt(row) ? 0 : 1;
    }
    return toFlags(flags, null);
  }

  /** Spark converts a list of more than ten values to another expression. */
  private static HeapVector testMembership(HeapVector column, long[] members) {
    long[] values = column.getValues();
    long[] flags = new long[column.getSize()];
    for (long member : members) {
      for (int row = 0; row < flags.length; row++) {
        // The sign bit is set unless the difference is zero. A branch would be unpredictable.
        long difference = values[row] ^ member;
        flags[row] |= ~(difference | -difference) >>> (Long.SIZE - 1);
      }
    }
    return toFlags(flags, column.getNulls());
  }

  private static Optional<Kernel> findComparison(Expression comparison, int trueOutcomes) {
    DataType type = comparison.children().head().dataType();
    if (!(Kernels.isExactNumber(type) || type instanceof DatetimeType)
        || ValueKind.find(type).isEmpty()
        || Kernels.getScale(type) != Kernels.getScale(comparison.children().last().dataType())) {
      return Optional.empty();
    }
    return Kernels.combine(
        comparison,
        (operands, count) ->
            operands.stream().allMatch(Decimals::fitInLongs)
                ? toFlags(
                    compare(
                        Decimals.toLongs(operands.getFirst()),
                        Decimals.toLongs(operands.getLast()),
                        trueOutcomes,
                        count),
                    Kernels.mergeNulls(operands.getFirst(), operands.getLast()))
                : null);
  }

  private static long[] compare(long[] left, long[] right, int trueOutcomes, int count) {
    long[] flags = new long[count];
    for (int row = 0; row < count; row++) {
      flags[row] =
          (trueOutcomes >> ((left[row] < right[row] ? 0 : 1) + (left[row] > right[row] ? 1 : 0)))
              & 1;
    }
    return flags;
  }
}
