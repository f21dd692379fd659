package dev.mortise.spark.scan;

import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.BatchIterator;
import dev.mortise.spark.vector.HeapVector;
import dev.mortise.spark.vector.LazyVector;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.io.ParquetDecodingException;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * Returns the rows of one split of a Parquet file as batches, whose columns are decoded on first
 * use.
 */
final class SplitDecoder extends BatchIterator {
  /** It divides the 20,000 rows that Parquet's writer puts in a page. */
  private static final int BATCH_ROW_COUNT = 4000;

  private final ParquetFileReader file;
  private final List<ColumnDescriptor> columns;
  private final List<DataType> types;
  private final Batch partitionValues;
  private final int batchRowCount;
  private final List<ChunkDecoder> chunks = new ArrayList<>();

  /** The start and the end of each range of the row group that remains to be read. */
  private final Deque<long[]> rowRanges = new ArrayDeque<>();

  private long batchCount;
  private long remainingRowCount;

  /** The columns of {@code partitionValues}, which has one row, are appended to each batch. */
  SplitDecoder(
      ParquetFileReader file,
      List<ColumnDescriptor> columns,
      List<DataType> types,
      Batch partitionValues,
      int maxBatchRowCount) {
    this.batchRowCount = Math.min(BATCH_ROW_COUNT, maxBatchRowCount);
    this.file = file;
    this.columns = columns;
    this.types = types;
    this.partitionValues = partitionValues;
    file.setRequestedSchema(columns);
    this.remainingRowCount = file.getFilteredRecordCount();
  }

  @Override
  protected @Nullable Batch computeNext() {
    long batch = ++batchCount;
    try {
      while (rowRanges.isEmpty()) {
        if (!openNextRowGroup()) {
          file.close();
          if (remainingRowCount != 0) {
            throw DecoderCheck.createMismatch(
                "its row count differs from that in the footer of " + file.getFile());
          }
          return null;
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    long[] range = rowRanges.getFirst();
    long firstRow = range[0];
    int rowCount = (int) Math.min(batchRowCount, range[1] - firstRow);
    range[0] += rowCount;
    remainingRowCount -= rowCount;
    if (range[0] == range[1]) {
      rowRanges.removeFirst();
    }
    List<LazyVector> vectors = new ArrayList<>();
    for (ChunkDecoder chunk : chunks) {
      vectors.add(new LazyVector(() -> decode(chunk, batch, firstRow, rowCount)));
    }
    for (HeapVector value : partitionValues.columns()) {
      vectors.add(new LazyVector(() -> value.repeatFirstRow(rowCount)));
    }
    return Batch.ofLazy(vectors, rowCount);
  }

  private HeapVector decode(ChunkDecoder chunk, long batch, long firstRow, int rowCount) {
    if (batch != batchCount) {
      throw new IllegalStateException(
          "a column of batch %d was loaded after the scan had reached batch %d"
              .formatted(batch, batchCount));
    }
    try {
      return chunk.read(firstRow, rowCount);
    } catch (IOException | RuntimeException e) {
      throw new ParquetDecodingException(
          "cannot decode %s: %s".formatted(file.getFile(), e.getMessage()), e);
    }
  }

  private boolean openNextRowGroup() throws IOException {
    chunks.clear();
    PageReadStore rowGroup = file.readNextFilteredRowGroup();
    if (rowGroup == null) {
      return false;
    }
    for (int index = 0; index < columns.size(); index++) {
      chunks.add(
          new ChunkDecoder(
              rowGroup.getPageReader(columns.get(index)), columns.get(index), types.get(index)));
    }
    rowGroup
        .getRowIndexes()
        .ifPresentOrElse(
            rows -> rows.forEachRemaining((long row) -> addRow(row)),
            () -> rowRanges.add(new long[] {0, rowGroup.getRowCount()}));
    return true;
  }

  private void addRow(long row) {
    if (rowRanges.isEmpty() || rowRanges.getLast()[1] != row) {
      rowRanges.add(new long[] {row, row});
    }
    rowRanges.getLast()[1]++;
  }
}
