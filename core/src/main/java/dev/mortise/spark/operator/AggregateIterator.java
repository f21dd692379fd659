package dev.mortise.spark.operator;

import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.BatchIterator;
import dev.mortise.spark.vector.HeapVector;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Aggregates batches partially. Since Spark merges the result, it outputs its groups and starts
 * again when memory is short.
 */
public final class AggregateIterator extends BatchIterator {
  private static final long MAX_TABLE_BYTES = 256L << 20;

  private final AggregateSpec spec;
  private final Iterator<Batch> input;
  private final BatchProjection projection;
  private final @Nullable AggregateChecker checker;
  private final TaskMemory memory = new TaskMemory();
  private GroupTable table;
  private int nextGroup;

  /** One buffer for each row of a batch that the table cannot hold. Spark merges them. */
  private @Nullable Batch unaggregated;

  private boolean hasUnaggregatedRows;

  public AggregateIterator(AggregateSpec spec, Iterator<Batch> input, boolean verifies) {
    this.spec = spec;
    this.input = input;
    this.projection = new BatchProjection(spec.bindInputs());
    this.checker = verifies ? new AggregateChecker(spec) : null;
    this.table = new GroupTable(spec);
  }

  @Override
  protected @Nullable Batch computeNext() {
    if (nextGroup == table.getGroupCount() && unaggregated == null) {
      table = new GroupTable(spec);
      nextGroup = 0;
      memory.release();
      if (!input.hasNext()) {
        return null;
      }
      fillTable();
    }
    if (unaggregated != null) {
      Batch buffers = unaggregated;
      unaggregated = null;
      return buffers;
    }
    int[] groups =
        IntStream.range(
                nextGroup, Math.min(table.getGroupCount(), nextGroup + Batch.TARGET_ROW_COUNT))
            .toArray();
    nextGroup += groups.length;
    return table.toBatch(groups);
  }

  /**
   * Returns whether each group is output once, and as much memory again remains for the task's
   * other operators. It must be called before the first batch is read.
   */
  boolean fitsInOneTable() {
    if (!hasNext()) {
      return true;
    }
    boolean fits =
        !input.hasNext() && !hasUnaggregatedRows && memory.tryReserve(2 * table.estimateBytes());
    memory.freeMemory(Math.max(0, memory.getUsed() - table.estimateBytes()));
    return fits;
  }

  private void fillTable() {

    do {
      Batch batch = input.next();
      List<HeapVector> columns = projection.apply(batch).columns();
      Batch keys = new Batch(columns.subList(0, spec.keys.size()), batch.rowCount());
      List<HeapVector> values = columns.subList(spec.keys.size(), columns.size());
      if (!table.canAdd(values)) {
        List<HeapVector> fields =
            IntStream.range(0, values.size())
                .mapToObj(index ->
                    Accumulator.toSingleRowBuffers(spec.fields.get(index), values.get(index)))
                .toList();
        unaggregated = keys.load().appendColumns(new Batch(fields, batch.rowCount()));
        hasUnaggregatedRows = true;
        break;
      }
      table.add(keys, values);
      if (checker != null) {
        checker.add(batch, keys, table);
      }

    } while (table.estimateBytes() < MAX_TABLE_BYTES
        && memory.tryReserve(table.estimateBytes())
        && input.hasNext());
    if (checker != null) {
      checker.finishTable(table);
    }
  }
}
