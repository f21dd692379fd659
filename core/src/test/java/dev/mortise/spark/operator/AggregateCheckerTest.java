package dev.mortise.spark.operator;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.spark.compat.Expressions;
import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.HeapVector;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AggregateCheckerTest {
  private static final Attribute KEY =
      Expressions.alias(Expressions.literal(0L), "key").toAttribute();
  private static final Attribute VALUE =
      Expressions.alias(Expressions.literal(0L), "value").toAttribute();
  private static final AggregateSpec SPEC =
      AggregateSpec.of(List.of(KEY, VALUE), List.of(KEY), List.of(new Sum(VALUE)), false)
          .orElseThrow();
  private static final int BATCH_COUNT = 40;

  private static HeapVector createColumn(java.util.function.LongUnaryOperator value) {
    return HeapVector.of(
        DataTypes.LongType, 4_096, LongStream.range(0, 4_096).map(value).toArray(), null);
  }

  /** Adds other keys or values to the table than to the checker, in one batch. */
  private static void aggregate(int faultyBatch, int keyError, int valueError) {
    GroupTable table = new GroupTable(SPEC);
    AggregateChecker checker = new AggregateChecker(SPEC);
    Batch keys = new Batch(List.of(createColumn(row -> row % 4_000)), 4_096);
    for (int batch = 0; batch < BATCH_COUNT; batch++) {
      long isFaulty = batch == faultyBatch ? 1 : 0;
      table.add(
          new Batch(List.of(createColumn(row -> (row + isFaulty * keyError) % 4_000)), 4_096),
          List.of(createColumn(row -> row + isFaulty * valueError)));
      checker.add(
          keys.appendColumns(new Batch(List.of(createColumn(row -> row)), keys.rowCount())),
          keys,
          table);
    }
    checker.finishTable(table);
  }

  @Test
  void acceptsCorrectBuffers() {
    org.assertj.core.api.Assertions.assertThatCode(() -> aggregate(-1, 1, 1))
        .doesNotThrowAnyException();
  }

  @ParameterizedTest
  @CsvSource({"0, 1, 0", "0, 0, 1", "39, 1, 0", "39, 0, 1"})
  void detectsWrongGroupOrValue(int faultyBatch, int keyError, int valueError) {
    assertThatThrownBy(() -> aggregate(faultyBatch, keyError, valueError))
        .hasMessageContaining("verification of the columnar aggregate (sum) failed");
  }
}
