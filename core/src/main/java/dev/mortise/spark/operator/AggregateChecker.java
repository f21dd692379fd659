package dev.mortise.spark.operator;

import static dev.mortise.spark.compat.Scala.list;
import static java.util.stream.Collectors.joining;

import dev.mortise.spark.compat.Expressions;
import dev.mortise.spark.compat.Scala;
import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.BatchBuilder;
import dev.mortise.spark.vector.BatchRow;
import dev.mortise.spark.vector.KeyHashes;
import dev.mortise.spark.vector.KeyTable;
import dev.mortise.spi.MortiseException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.MutableProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;

/**
 * Aggregates a sample of the groups again with Spark's own update expressions, and compares the
 * buffers. The sample starts with every group, and is halved, after a comparison, whenever it has
 * used its share of the rows.
 */
final class AggregateChecker {
  private static final int MIN_SAMPLED_ROWS = 2 * Batch.TARGET_ROW_COUNT;
  private static final int INPUT_ROWS_PER_SAMPLED_ROW = 128;
  private static final int MAX_SAMPLED_GROUPS = 20_000;

  private final AggregateSpec spec;
  private final UnsafeProjection keyProjection;
  private final MutableProjection update;
  private final Object[] initialValues;
  private final long seed = new java.util.SplittableRandom(SpotCheck.getTaskSeed()).nextLong();
  private final Map<UnsafeRow, GenericInternalRow> buffers = new LinkedHashMap<>();

  /** A group is sampled if these bits of its hash are zero. */
  private int hashMask;

  private long remainingRows = MIN_SAMPLED_ROWS;

  AggregateChecker(AggregateSpec spec) {
    this.spec = spec;
    List<Attribute> columns =
        Stream.<Attribute>concat(
                spec.functions.stream()
                    .flatMap(function -> list(function.aggBufferAttributes()).stream()),
                spec.input.stream())
            .toList();
    this.keyProjection =
        UnsafeProjection.create(
            Scala.<Expression>seq(
                spec.keys.stream().map(key -> Expressions.bind(key, spec.input)).toList()));
    this.update =
        MutableProjection.create(
            Scala.<Expression>seq(
                spec.streamUpdates().map(value -> Expressions.bind(value, columns)).toList()));
    this.initialValues =
        spec.functions.stream()
            .flatMap(function -> list(function.initialValues()).stream())
            .map(value -> value.eval(InternalRow.empty()))
            .toArray();
  }

  /** Takes a batch that has been added to {@code table}. */
  void add(Batch input, Batch keys, GroupTable table) {
    // The sample has no group, and later batches seldom bring one that is not also in earlier ones.
    if (hashMask != 0 && buffers.isEmpty()) {
      return;
    }
    int[] hashes = KeyHashes.compute(keys, seed);
    int[] rows = new int[hashes.length];
    int count = selectSampledRows(hashes, rows);
    BatchRow cursor = new BatchRow(input);
    for (int index = 0; index < count; index++) {
      addRow(cursor.moveTo(rows[index]));
    }
    remainingRows -= count;
    remainingRows += hashes.length / INPUT_ROWS_PER_SAMPLED_ROW;
    if (remainingRows < 0 || buffers.size() > MAX_SAMPLED_GROUPS) {
      Batch sampledKeys = collectKeys();
      compare(sampledKeys, table);
      hashMask = hashMask << 1 | 1;
      remainingRows = Batch.TARGET_ROW_COUNT / 2;
      java.util.PrimitiveIterator.OfInt groupHashes =
          IntStream.of(KeyHashes.compute(sampledKeys, seed)).iterator();
      buffers.keySet().removeIf(_ -> (groupHashes.nextInt() & hashMask) != 0);
    }
  }

  private int selectSampledRows(int[] hashes, int[] rows) {
    int count = 0;
    for (int row = 0; row < hashes.length; row++) {
      rows[count] = row;
      count += (hashes[row] & hashMask) == 0 ? 1 : 0;
    }
    return count;
  }

  private void addRow(BatchRow row) {
    GenericInternalRow buffer =
        buffers.computeIfAbsent(
            keyProjection.apply(row).copy(), _ -> new GenericInternalRow(initialValues.clone()));
    update.target(buffer).apply(new JoinedRow(buffer, row));
  }

  void finishTable(GroupTable table) {
    compare(collectKeys(), table);
    buffers.clear();
  }

  private Batch collectKeys() {
    BatchBuilder keys =
        new BatchBuilder(spec.keys.stream().map(Expression::dataType).toList(), Integer.MAX_VALUE);
    buffers.keySet().forEach(keys::append);
    return keys.flush();
  }

  private void compare(Batch sampledKeys, GroupTable table) {
    int[] groups = table.findGroups(sampledKeys);
    if (IntStream.of(groups).anyMatch(group -> group == KeyTable.ABSENT)) {
      throw createMismatch("a group is missing");
    }
    BatchRow actual = new BatchRow(table.toBatch(groups));
    int row = 0;
    for (GenericInternalRow expected : buffers.values()) {
      actual.moveTo(row++);
      for (int field = 0; field < expected.numFields(); field++) {
        if (!Objects.equals(
            expected.genericGet(field), actual.genericGet(spec.keys.size() + field))) {
          throw createMismatch("a group has another value");
        }
      }
    }
  }

  private MortiseException createMismatch(String difference) {
    return SpotCheck.createMismatch(
        "aggregate (%s)"
            .formatted(
                spec.functions.stream()
                    .map(DeclarativeAggregate::prettyName)
                    .collect(joining(", "))),
        difference);
  }
}
