package dev.mortise.spark.vector;

import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/** Collects rows into batches. */
public final class BatchBuilder {
  private static final int MAX_BYTES = 8 << 20;

  private final List<DataType> types;
  private final int maxRowCount;
  private final VectorBuilder[] columns;
  private int rowCount;
  private long byteCount;

  public BatchBuilder(List<DataType> types, int maxRowCount) {
    this.types = types;
    this.maxRowCount = maxRowCount;
    this.columns = new VectorBuilder[types.size()];
    reset();
  }

  public static Iterator<Batch> convert(Iterator<InternalRow> rows, List<DataType> types) {
    BatchBuilder builder = new BatchBuilder(types, Batch.TARGET_ROW_COUNT);
    return new BatchIterator() {
      @Override
      protected @Nullable Batch computeNext() {
        while (!builder.isFull() && rows.hasNext()) {
          builder.append(rows.next());
        }
        return builder.isEmpty() ? null : builder.flush();
      }
    };
  }

  public void append(InternalRow row) {
    long bytes = 0;
    for (int ordinal = 0; ordinal < columns.length; ordinal++) {
      columns[ordinal].append(row, ordinal);
      bytes += columns[ordinal].getByteCount();
    }
    byteCount = bytes;
    rowCount++;
  }

  public boolean isEmpty() {
    return rowCount == 0;
  }

  public boolean isFull() {
    return rowCount >= maxRowCount || byteCount >= MAX_BYTES;
  }

  /** Returns the rows since the last call. */
  public Batch flush() {
    Batch batch = new Batch(Stream.of(columns).map(VectorBuilder::build).toList(), rowCount);
    reset();
    return batch;
  }

  private void reset() {
    // The next batch is probably as long as the last one.
    Arrays.setAll(columns, ordinal -> new VectorBuilder(types.get(ordinal), rowCount));
    rowCount = 0;
    byteCount = 0;
  }
}
