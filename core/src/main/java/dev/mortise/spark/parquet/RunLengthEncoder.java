package dev.mortise.spark.parquet;

import java.util.Arrays;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.values.bitpacking.BytePacker;
import org.apache.parquet.column.values.bitpacking.Packer;

/** Parquet's hybrid of run lengths and bit packing, chosen for a block of values at a time. */
final class RunLengthEncoder {
  /**
   * Values are packed in groups of this size, so an array needs this much padding after its last
   * value.
   */
  static final int GROUP_SIZE = 8;

  /** The maximum value count whose run header, RLE or bit-packed, fits in two bytes. */
  private static final int BLOCK_SIZE = 63 * GROUP_SIZE;

  private RunLengthEncoder() {}

  static BytesInput encode(int[] values, int count, int bitWidth) {
    BytePacker packer = Packer.LITTLE_ENDIAN.newBytePacker(bitWidth);
    byte[] out =
        new byte
            [(count / BLOCK_SIZE + 1) * (2 + Integer.BYTES) + (count / GROUP_SIZE + 1) * bitWidth];
    int size = 0;
    Arrays.fill(values, count, count + GROUP_SIZE, 0);
    for (int from = 0; from < count; from += BLOCK_SIZE) {
      int length = Math.min(BLOCK_SIZE, count - from);
      if (Arrays.equals(values, from, from + length - 1, values, from + 1, from + length)) {
        int header = length << 1;
        if (header > 0x7f) {
          out[size++] = (byte) (header | 0x80);
          header >>>= 7;
        }
        out[size++] = (byte) header;
        for (int shift = 0; shift < bitWidth; shift += Byte.SIZE) {
          out[size++] = (byte) (values[from] >>> shift);
        }
      } else {
        int groups = (length + GROUP_SIZE - 1) / GROUP_SIZE;
        out[size++] = (byte) ((groups << 1) | 1);
        for (int group = 0; group < groups; group++) {
          packer.pack8Values(values, from + group * GROUP_SIZE, out, size);
          size += bitWidth;
        }
      }
    }
    return BytesInput.from(out, 0, size);
  }
}
