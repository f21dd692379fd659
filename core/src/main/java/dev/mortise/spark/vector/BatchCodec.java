package dev.mortise.spark.vector;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * Encodes a batch for a shuffle, a broadcast or a spill file. The encoding is never stored beyond a
 * run.
 */
public final class BatchCodec {
  private static final int MAX_COLUMN_HEADER_BYTES = 64;

  private BatchCodec() {}

  public static byte[] encode(Batch batch) {
    long capacity = Integer.BYTES;
    for (HeapVector column : batch.columns()) {
      capacity +=
          MAX_COLUMN_HEADER_BYTES
              + (Long.BYTES + 1L) * column.size
              + (keepsDictionary(column) ? getEntries(column) : column).countBytes();
    }
    ByteBuffer buffer =
        ByteBuffer.allocate(Math.toIntExact(capacity))
            .order(ByteOrder.LITTLE_ENDIAN)
            .putInt(batch.rowCount());
    for (HeapVector column : batch.columns()) {
      writeColumn(column, buffer);
    }
    return Arrays.copyOf(buffer.array(), buffer.position());
  }

  public static Batch decode(byte[] encoded, List<DataType> types) {
    ByteBuffer buffer = ByteBuffer.wrap(encoded).order(ByteOrder.LITTLE_ENDIAN);
    int rowCount = buffer.getInt();
    List<HeapVector> columns = new ArrayList<>(types.size());
    for (DataType type : types) {
      columns.add(readColumn(buffer, type, rowCount));
    }
    return new Batch(columns, rowCount);
  }

  private static boolean keepsDictionary(HeapVector column) {
    return column.dictionarySize > 0 && column.dictionarySize <= column.size / 2;
  }

  private static HeapVector getEntries(HeapVector column) {
    return new HeapVector(
        column.dataType(),
        column.kind,
        column.dictionarySize,
        column.values,
        column.bytes,
        null,
        null,
        0);
  }

  private static void writeColumn(HeapVector column, ByteBuffer buffer) {
    buffer.put((byte) (column.nulls == null ? 0 : 1));
    for (int row = 0; column.nulls != null && row < column.size; row++) {
      buffer.put((byte) (column.nulls[row] ? 1 : 0));
    }
    if (column.ids != null && keepsDictionary(column)) {
      buffer.putInt(column.dictionarySize);
      writeValues(getEntries(column), buffer);
      long[] ids = new long[column.size];
      for (int row = 0; row < column.size; row++) {
        ids[row] = column.ids[row];
      }
      writeLongs(ids, column.size, buffer);
    } else {
      buffer.putInt(0);
      writeValues(column, buffer);
    }
  }

  private static HeapVector readColumn(ByteBuffer buffer, DataType type, int size) {
    boolean[] nulls = buffer.get() == 0 ? null : new boolean[size];
    for (int row = 0; nulls != null && row < size; row++) {
      nulls[row] = buffer.get() != 0;
    }
    int dictionarySize = buffer.getInt();
    if (dictionarySize == 0) {
      return readValues(buffer, type, size, nulls);
    }
    HeapVector entries = readValues(buffer, type, dictionarySize, null);
    long[] wideIds = readLongs(buffer, size);
    int[] ids = new int[size];
    for (int row = 0; row < size; row++) {
      ids[row] = (int) wideIds[row];
    }
    return entries.withIds(size, ids, nulls, dictionarySize);
  }

  private static void writeValues(HeapVector column, ByteBuffer buffer) {
    long[] values = column.getValues();
    if (!column.kind.isVariableLength()) {
      writeLongs(values, column.size, buffer);
      return;
    }
    long[] lengths = new long[column.size];
    for (int row = 0; row < column.size; row++) {
      lengths[row] = column.isNullAt(row) ? 0 : Slices.getLength(values[row]);
    }
    writeLongs(lengths, column.size, buffer);
    int position = buffer.position();
    for (int row = 0; row < column.size; row++) {
      if (lengths[row] > 0) {
        Slices.copy(column.bytes, values[row], buffer.array(), buffer.arrayOffset() + position);
        position += (int) lengths[row];
      }
    }
    buffer.position(position);
  }

  private static HeapVector readValues(
      ByteBuffer buffer, DataType type, int size, boolean @Nullable [] nulls) {
    ValueKind kind = ValueKind.find(type).orElseThrow();
    long[] values = readLongs(buffer, size);
    byte[] bytes = HeapVector.NO_BYTES;
    if (kind.isVariableLength()) {
      int offset = 0;
      for (int row = 0; row < size; row++) {
        int length = (int) values[row];
        values[row] = Slices.pack(offset, length);
        offset += length;
      }
      bytes = new byte[offset + Slices.PADDING];
      buffer.get(bytes, 0, offset);
    }
    return new HeapVector(type, kind, size, values, bytes, nulls, null, 0);
  }

  /** Writes each value's distance from the minimum, in as few bytes as the largest needs. */
  private static void writeLongs(long[] values, int count, ByteBuffer buffer) {
    long min = Long.MAX_VALUE;
    long max = Long.MIN_VALUE;
    for (int index = 0; index < count; index++) {
      min = Math.min(min, values[index]);
      max = Math.max(max, values[index]);
    }
    int width = Math.ceilDiv(Long.SIZE - Long.numberOfLeadingZeros(max - min), Byte.SIZE);
    int start = buffer.putLong(min).put((byte) width).position();
    for (int index = 0; index < count; index++) {
      buffer.putLong(start + index * width, values[index] - min);
    }
    // The padding lets the reader load a whole word for the last value.
    buffer.putLong(start + count * width, 0).position(start + count * width + Long.BYTES);
  }

  private static long[] readLongs(ByteBuffer buffer, int count) {
    long min = buffer.getLong();
    int width = buffer.get();
    long mask = width == Long.BYTES ? -1 : (1L << (Byte.SIZE * width)) - 1;
    int start = buffer.position();
    long[] values = new long[count];
    for (int index = 0; index < count; index++) {
      values[index] = min + (buffer.getLong(start + index * width) & mask);
    }
    buffer.position(start + count * width + Long.BYTES);
    return values;
  }

  public static int readRowCount(byte[] encoded) {
    return ByteBuffer.wrap(encoded).order(ByteOrder.LITTLE_ENDIAN).getInt();
  }
}
