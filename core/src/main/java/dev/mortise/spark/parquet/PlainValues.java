package dev.mortise.spark.parquet;

import dev.mortise.spark.vector.HeapVector;
import dev.mortise.spark.vector.Slices;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/** The values of one page in Parquet's plain encoding. */
final class PlainValues {
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long MICROS_PER_DAY = 86_400_000_000L;
  private static final int JULIAN_DAY_OF_EPOCH = 2_440_588;
  private static final int INT96_BYTES = 12;

  private final PrimitiveTypeName physicalType;
  private final int fixedLength;
  private final boolean storesMillis;
  private byte[] buffer = {};
  private int size;

  PlainValues(PrimitiveType column) {
    this.physicalType = column.getPrimitiveTypeName();
    this.fixedLength =
        switch (physicalType) {
          case BOOLEAN -> 1;
          // A string starts with its length.
          case INT32, FLOAT, BINARY -> Integer.BYTES;
          case INT64, DOUBLE -> Long.BYTES;
          case INT96 -> INT96_BYTES;
          case FIXED_LEN_BYTE_ARRAY -> column.getTypeLength();
        };
    this.storesMillis =
        column.getLogicalTypeAnnotation()
                instanceof LogicalTypeAnnotation.TimestampLogicalTypeAnnotation time
            && time.getUnit() == LogicalTypeAnnotation.TimeUnit.MILLIS;
  }

  boolean allowsDictionary() {
    return physicalType != PrimitiveTypeName.BOOLEAN
        && physicalType != PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY;
  }

  /** Returns the encoded size of values whose strings have {@code stringBytes} in all. */
  long computeSize(int count, long stringBytes) {
    return (long) count * fixedLength
        + (physicalType == PrimitiveTypeName.BINARY ? stringBytes : 0);
  }

  /**
   * Encodes vectors that have no NULL, and adds their values to {@code statistics}. The result is
   * valid until the next call.
   */
  BytesInput encode(List<HeapVector> vectors, Statistics<?> statistics) {
    size = 0;
    for (HeapVector vector : vectors) {
      long[] values = vector.getValues();
      int count = vector.getSize();
      long stringBytes = 0;
      for (int index = 0; physicalType == PrimitiveTypeName.BINARY && index < count; index++) {
        stringBytes += Slices.getLength(values[index]);
      }
      int required = Math.toIntExact(size + computeSize(count, stringBytes) + Slices.PADDING);
      if (required > buffer.length) {
        buffer = Arrays.copyOf(buffer, Math.max(required, 2 * buffer.length));
      }
      switch (physicalType) {
        case INT32 -> putInts(values, count, statistics);
        case INT64 ->
            putLongs(
                storesMillis
                    ? LongStream.of(values).map(micros -> Math.floorDiv(micros, 1000)).toArray()
                    : values,
                count,
                statistics);
        case BINARY -> putStrings(vector.getByteArray(), values, count, statistics);
        case BOOLEAN, FLOAT, DOUBLE, INT96, FIXED_LEN_BYTE_ARRAY -> {
          for (int index = 0; index < count; index++, size += fixedLength) {
            putValue(vector.getByteArray(), values[index], statistics);
          }
        }
      }
    }
    return physicalType == PrimitiveTypeName.BOOLEAN
        ? packBits()
        : BytesInput.from(buffer, 0, size);
  }

  private void putInts(long[] values, int count, Statistics<?> statistics) {
    int min = Integer.MAX_VALUE;
    int max = Integer.MIN_VALUE;
    for (int index = 0; index < count; index++) {
      INT.set(buffer, size + index * Integer.BYTES, (int) values[index]);
      min = Math.min(min, (int) values[index]);
      max = Math.max(max, (int) values[index]);
    }
    size += count * Integer.BYTES;
    if (count > 0) {
      statistics.updateStats(min);
      statistics.updateStats(max);
    }
  }

  private void putLongs(long[] values, int count, Statistics<?> statistics) {
    long min = Long.MAX_VALUE;
    long max = Long.MIN_VALUE;
    for (int index = 0; index < count; index++) {
      LONG.set(buffer, size + index * Long.BYTES, values[index]);
      min = Math.min(min, values[index]);
      max = Math.max(max, values[index]);
    }
    size += count * Long.BYTES;
    if (count > 0) {
      statistics.updateStats(min);
      statistics.updateStats(max);
    }
  }

  private void putStrings(byte[] source, long[] slices, int count, Statistics<?> statistics) {
    int position = size;
    for (int index = 0; index < count; index++) {
      INT.set(buffer, position, Slices.getLength(slices[index]));
      Slices.copy(source, slices[index], buffer, position + Integer.BYTES);
      position += Integer.BYTES + Slices.getLength(slices[index]);
    }
    size = position;
    if (count > 0) {
      long min = slices[0];
      long max = min;
      for (int index = 1; index < count; index++) {
        min = Slices.compare(source, slices[index], min) < 0 ? slices[index] : min;
        max = Slices.compare(source, slices[index], max) > 0 ? slices[index] : max;
      }
      statistics.updateStats(
          Binary.fromReusedByteArray(source, Slices.getOffset(min), Slices.getLength(min)));
      statistics.updateStats(
          Binary.fromReusedByteArray(source, Slices.getOffset(max), Slices.getLength(max)));
    }
  }

  private void putValue(byte[] source, long value, Statistics<?> statistics) {
    switch (physicalType) {
      case BOOLEAN -> {
        buffer[size] = (byte) value;
        statistics.updateStats(value != 0);
      }
      case FLOAT -> {
        INT.set(buffer, size, (int) value);
        statistics.updateStats(Float.intBitsToFloat((int) value));
      }
      case DOUBLE -> {
        LONG.set(buffer, size, value);
        statistics.updateStats(Double.longBitsToDouble(value));
      }
      case INT96 -> {
        LONG.set(buffer, size, Math.floorMod(value, MICROS_PER_DAY) * 1000);
        INT.set(
            buffer,
            size + Long.BYTES,
            (int) Math.floorDiv(value, MICROS_PER_DAY) + JULIAN_DAY_OF_EPOCH);
        statistics.updateStats(Binary.fromReusedByteArray(buffer, size, fixedLength));
      }
      default -> {
        int padding = fixedLength - Slices.getLength(value);
        Arrays.fill(buffer, size, size + padding, (byte) (source[Slices.getOffset(value)] >> 7));
        Slices.copy(source, value, buffer, size + padding);
        statistics.updateStats(Binary.fromReusedByteArray(buffer, size, fixedLength));
      }
    }
  }

  private BytesInput packBits() {
    byte[] bits = new byte[Math.ceilDiv(size, Byte.SIZE)];
    for (int index = 0; index < size; index++) {
      bits[index / Byte.SIZE] |= (byte) (buffer[index] << (index % Byte.SIZE));
    }
    return BytesInput.from(bits);
  }
}
