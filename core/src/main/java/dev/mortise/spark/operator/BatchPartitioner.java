package dev.mortise.spark.operator;

import dev.mortise.spark.vector.Batch;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.DataType;

/**
 * Splits batches by shuffle partition. It buffers its input first, so that each partition gets long
 * batches.
 */
public final class BatchPartitioner implements Iterator<BatchPartitioner.Part> {
  private static final long MAX_BUFFERED_BYTES = 8L << 20;

  /** Rows of one partition. */
  public record Part(int partition, Batch rows) {}

  private final Iterator<Batch> input;
  private final List<DataType> types;
  private final Function<Batch, Iterator<Part>> splitter;
  private Iterator<Part> parts = Collections.emptyIterator();

  public BatchPartitioner(
      Iterator<Batch> input, List<DataType> types, Function<Batch, Iterator<Part>> splitter) {
    this.input = input;
    this.types = types;
    this.splitter = splitter;
  }

  /**
   * {@code partitionId} is Spark's own bound expression, so that the result is co-partitioned with
   * a shuffle of rows.
   */
  public BatchPartitioner(
      Iterator<Batch> input, List<DataType> types, Expression partitionId, int partitionCount) {
    BatchProjection projection = new BatchProjection(List.of(partitionId));
    this(
        input,
        types,
        batch -> split(batch, computePartitions(projection, batch), partitionCount).iterator());
  }

  @Override
  public boolean hasNext() {
    while (!parts.hasNext() && input.hasNext()) {
      List<Batch> buffered = new ArrayList<>();
      for (long bytes = 0;
          bytes < MAX_BUFFERED_BYTES && input.hasNext();
          bytes += buffered.getLast().estimateRowBytes()) {
        buffered.add(input.next().load());
      }
      parts = splitter.apply(Batch.concat(types, buffered));
    }
    return parts.hasNext();
  }

  @Override
  public Part next() {
    if (!hasNext()) {
      throw new java.util.NoSuchElementException();
    }
    return parts.next();
  }

  private static int[] computePartitions(BatchProjection partitionId, Batch batch) {
    long[] ids = partitionId.apply(batch).columns().getFirst().getValues();
    int[] partitions = new int[batch.rowCount()];
    Arrays.setAll(partitions, row -> (int) ids[row]);
    return partitions;
  }

  /** Returns views of the batch, each of at most {@link Batch#TARGET_ROW_COUNT} rows. */
  public static List<Part> split(Batch batch, int[] partitions, int partitionCount) {
    int[] ends = new int[partitionCount + 1];
    for (int partition : partitions) {
      ends[partition + 1]++;
    }
    for (int partition = 0; partition < partitionCount; partition++) {
      ends[partition + 1] += ends[partition];
    }
    int[] sortedRows = new int[partitions.length];
    for (int row = 0; row < partitions.length; row++) {
      sortedRows[ends[partitions[row]]++] = row;
    }
    List<Part> parts = new ArrayList<>();
    for (int partition = 0, start = 0; partition < partitionCount; partition++) {
      parts.addAll(
          select(batch, partition, Arrays.copyOfRange(sortedRows, start, ends[partition])));
      start = ends[partition];
    }
    return parts;
  }

  /** Returns views of the given rows, for one partition. */
  public static List<Part> select(Batch batch, int partition, int[] selectedRows) {
    List<Part> parts = new ArrayList<>();
    for (int start = 0; start < selectedRows.length; start += Batch.TARGET_ROW_COUNT) {
      int[] rows =
          Arrays.copyOfRange(
              selectedRows, start, Math.min(selectedRows.length, start + Batch.TARGET_ROW_COUNT));
      parts.add(
          new Part(
              partition,
              new Batch(
                  batch.columns().stream()
                      .map(column -> column.view(rows, rows.length, null))
                      .toList(),
                  rows.length)));
    }
    return parts;
  }
}
