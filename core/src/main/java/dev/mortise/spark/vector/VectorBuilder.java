package dev.mortise.spark.vector;

import java.math.BigInteger;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Appends values to a column. A vector that it has built is not affected by later appends. */
public final class VectorBuilder {
  private final DataType type;
  private final ValueKind kind;
  private long[] values;
  private byte[] bytes = HeapVector.NO_BYTES;
  private boolean @Nullable [] nulls;
  private int size;
  private int byteCount;

  public VectorBuilder(DataType type, int capacity) {
    this(type, ValueKind.find(type).orElseThrow(), capacity);
  }

  VectorBuilder(DataType type, ValueKind kind, int capacity) {
    this.type = type;
    this.kind = kind;
    this.values = new long[Math.max(1, capacity)];
  }

  public int getByteCount() {
    return byteCount;
  }

  public HeapVector build() {
    return new HeapVector(type, kind, size, values, bytes, nulls, null, 0);
  }

  public void appendNull() {
    reserveRows(1);
    if (nulls == null) {
      nulls = new boolean[values.length];
    }
    nulls[size++] = true;
  }

  /** Appends a field of a row. */
  public void append(SpecializedGetters row, int ordinal) {
    if (row.isNullAt(ordinal)) {
      appendNull();
      return;
    }
    appendValue(
        switch (kind) {
          case BOOLEAN -> row.getBoolean(ordinal) ? 1 : 0;
          case BYTE -> row.getByte(ordinal);
          case SHORT -> row.getShort(ordinal);
          case INT -> row.getInt(ordinal);
          case LONG -> row.getLong(ordinal);
          case FLOAT -> Float.floatToIntBits(row.getFloat(ordinal));
          case DOUBLE -> Double.doubleToLongBits(row.getDouble(ordinal));
          case SMALL_DECIMAL, LARGE_DECIMAL ->
              kind == ValueKind.SMALL_DECIMAL && row instanceof UnsafeRow
                  ? row.getLong(ordinal)
                  : storeDecimal(
                      row.getDecimal(
                          ordinal, ((DecimalType) type).precision(), ((DecimalType) type).scale()));
          case STRING -> storeString(row.getUTF8String(ordinal));
          case BINARY -> storeBytes(row.getBinary(ordinal));
        });
  }

  /** Appends a decimal of the column's scale. */
  public void appendUnscaled(BigInteger unscaled) {
    appendValue(
        kind == ValueKind.SMALL_DECIMAL
            ? unscaled.longValueExact()
            : storeBytes(unscaled.toByteArray()));
  }

  void append(HeapVector source, int row) {
    if (source.isNullAt(row)) {
      appendNull();
    } else {
      appendValue(
          kind.isVariableLength()
              ? storeSlice(source.bytes, source.getValue(row))
              : source.getValue(row));
    }
  }

  void appendAll(HeapVector source) {
    reserveRows(source.size);
    long[] sourceValues = source.getValues();
    if (kind.isVariableLength()) {
      for (int row = 0; row < source.size; row++) {
        values[size + row] = source.isNullAt(row) ? 0 : storeSlice(source.bytes, sourceValues[row]);
      }
    } else {
      System.arraycopy(sourceValues, 0, values, size, source.size);
    }
    if (source.nulls != null) {
      nulls = nulls == null ? new boolean[values.length] : nulls;
      System.arraycopy(source.nulls, 0, nulls, size, source.size);
    }
    size += source.size;
  }

  /** Returns whether an appended value equals a row of another vector. NULL equals NULL. */
  boolean isEqual(int index, HeapVector other, int row) {
    boolean isNull = nulls != null && nulls[index];
    if (isNull || other.isNullAt(row)) {
      return isNull == other.isNullAt(row);
    }
    return kind.isVariableLength()
        ? Slices.areEqual(bytes, values[index], other.bytes, other.getValue(row))
        : values[index] == other.getValue(row);
  }

  void reserveBytes(long additional) {
    long required = byteCount + additional + Slices.PADDING;
    if (required > bytes.length) {
      bytes =
          Arrays.copyOf(
              bytes,
              Math.toIntExact(
                  Math.max(required, Math.min(Integer.MAX_VALUE - 16, 2L * bytes.length + 64))));
    }
  }

  private void appendValue(long value) {
    reserveRows(1);
    values[size++] = value;
  }

  private void reserveRows(int additional) {
    if (size + additional > values.length) {
      values = Arrays.copyOf(values, Math.max(Math.addExact(size, additional), 2 * values.length));
      nulls = nulls == null ? null : Arrays.copyOf(nulls, values.length);
    }
  }

  private long storeDecimal(Decimal decimal) {
    int scale = ((DecimalType) type).scale();
    if (kind == ValueKind.SMALL_DECIMAL && decimal.scale() == scale) {
      return decimal.toUnscaledLong();
    }
    BigInteger unscaled =
        decimal.toJavaBigDecimal().setScale(scale, java.math.RoundingMode.HALF_UP).unscaledValue();
    return kind == ValueKind.SMALL_DECIMAL
        ? unscaled.longValueExact()
        : storeBytes(unscaled.toByteArray());
  }

  private long storeString(UTF8String text) {
    int length = text.numBytes();
    reserveBytes(length);
    if (text.getBaseObject() instanceof byte[] source) {
      // For a short string, Spark's own copy spends most of its time on checks.
      System.arraycopy(
          source,
          (int) (text.getBaseOffset() - Platform.BYTE_ARRAY_OFFSET),
          bytes,
          byteCount,
          length);
    } else {
      text.writeToMemory(bytes, (long) Platform.BYTE_ARRAY_OFFSET + byteCount);
    }
    return advance(length);
  }

  private long storeBytes(byte[] source) {
    reserveBytes(source.length);
    System.arraycopy(source, 0, bytes, byteCount, source.length);
    return advance(source.length);
  }

  private long storeSlice(byte[] source, long slice) {
    reserveBytes(Slices.getLength(slice));
    Slices.copy(source, slice, bytes, byteCount);
    return advance(Slices.getLength(slice));
  }

  private long advance(int length) {
    byteCount += length;
    return Slices.pack(byteCount - length, length);
  }
}
