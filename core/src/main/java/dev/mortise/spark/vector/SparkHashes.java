package dev.mortise.spark.vector;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;

/** Computes Spark's {@code xxhash64} and {@code hash} one column at a time. */
public final class SparkHashes {
  private SparkHashes() {}

  /** The hashes of some columns, which the first of them holds. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared or modified.
  record Result(List<HeapVector> columns, long seed, long[] hashes) {}

  /**
   * Returns an array that the caller must not modify. Vectors are immutable, so those that pass
   * through a join unchanged are hashed once.
   */
  public static long[] hashRows(List<HeapVector> columns, int rowCount, long seed) {
    List<Result> earlier =
        columns.isEmpty() ? new ArrayList<>() : columns.getFirst().getCachedHashes();
    for (Result result : earlier) {
      if (result.seed == seed && result.columns.equals(columns)) {
        return result.hashes;
      }
    }
    earlier.add(new Result(columns, seed, computeHashes(columns, rowCount, seed, false)));
    return earlier.getLast().hashes;
  }

  /** Returns the 32-bit hashes by which Spark partitions a shuffle. */
  public static long[] hashRowsWithMurmur3(List<HeapVector> columns, int rowCount, int seed) {
    return computeHashes(columns, rowCount, seed, true);
  }

  private static long[] computeHashes(
      List<HeapVector> columns, int rowCount, long seed, boolean isMurmur3) {
    if (columns.size() == 1
        && columns.getFirst().dictionarySize > 0
        && columns.getFirst().dictionarySize < rowCount / 2) {
      return hashEntries(columns.getFirst(), seed, isMurmur3);
    }
    long[] hashes = new long[rowCount];
    Arrays.fill(hashes, seed);
    for (HeapVector column : columns) {
      long[] previous = column.hasNull() ? hashes.clone() : hashes;
      long[] values = column.getValues();
      switch (column.kind) {
        case BOOLEAN, BYTE, SHORT, INT -> hashInts(values, hashes, isMurmur3);
        case LONG, SMALL_DECIMAL -> hashLongs(values, hashes, isMurmur3);
        case FLOAT -> hashInts(replaceNegativeZero(values, Integer.MIN_VALUE), hashes, isMurmur3);
        case DOUBLE -> hashLongs(replaceNegativeZero(values, Long.MIN_VALUE), hashes, isMurmur3);
        case STRING, BINARY, LARGE_DECIMAL -> hashSlices(column.bytes, values, hashes, isMurmur3);
      }
      if (column.nulls != null) {
        restoreAtNulls(column.nulls, previous, hashes);
      }
    }
    return hashes;
  }

  private static long[] hashEntries(HeapVector column, long seed, boolean isMurmur3) {
    int entryCount = column.dictionarySize;
    HeapVector entries = column.withIds(entryCount, Batch.createRange(0, entryCount), null, 0);
    long[] hashes =
        HeapVector.gather(
            computeHashes(List.of(entries), entryCount, seed, isMurmur3),
            column.getIds(),
            column.size);
    if (column.nulls != null) {
      restoreAtNulls(column.nulls, computeHashes(List.of(), column.size, seed, isMurmur3), hashes);
    }
    return hashes;
  }

  private static long[] replaceNegativeZero(long[] values, long negativeZero) {
    return LongStream.of(values).map(bits -> bits == negativeZero ? 0 : bits).toArray();
  }

  private static void restoreAtNulls(boolean[] nulls, long[] previous, long[] hashes) {
    for (int row = 0; row < hashes.length; row++) {
      hashes[row] ^= (hashes[row] ^ previous[row]) & -(nulls[row] ? 1L : 0L);
    }
  }

  private static void hashInts(long[] values, long[] hashes, boolean isMurmur3) {
    for (int row = 0; row < hashes.length; row++) {
      hashes[row] =
          isMurmur3
              ? Murmur3_x86_32.hashInt((int) values[row], (int) hashes[row])
              : XXH64.hashInt((int) values[row], hashes[row]);
    }
  }

  private static void hashLongs(long[] values, long[] hashes, boolean isMurmur3) {
    for (int row = 0; row < hashes.length; row++) {
      hashes[row] =
          isMurmur3
              ? Murmur3_x86_32.hashLong(values[row], (int) hashes[row])
              : XXH64.hashLong(values[row], hashes[row]);
    }
  }

  private static void hashSlices(byte[] bytes, long[] slices, long[] hashes, boolean isMurmur3) {
    for (int row = 0; row < hashes.length; row++) {
      long offset = (long) Platform.BYTE_ARRAY_OFFSET + Slices.getOffset(slices[row]);
      int length = Slices.getLength(slices[row]);
      hashes[row] =
          isMurmur3
              ? Murmur3_x86_32.hashUnsafeBytes(bytes, offset, length, (int) hashes[row])
              : XXH64.hashUnsafeBytes(bytes, offset, length, hashes[row]);
    }
  }
}
