package dev.mortise.spark.scan;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.ValuesType;
import org.apache.parquet.column.values.ValuesReader;
import org.apache.parquet.column.values.ValuesWriter;
import org.apache.parquet.column.values.plain.FixedLenByteArrayPlainValuesWriter;
import org.apache.parquet.column.values.plain.PlainValuesWriter;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/** Converts a page's values to the PLAIN encoding, with Parquet's own reader and writer. */
final class PlainTranscoder {
  private static final int SLAB_BYTES = 1 << 16;

  private PlainTranscoder() {}

  static BytesInput transcode(
      ByteBuffer values, Encoding encoding, ColumnDescriptor column, int valueCount)
      throws IOException {
    if (valueCount == 0) {
      return BytesInput.empty();
    }
    ValuesReader reader = encoding.getValuesReader(column, ValuesType.VALUES);
    reader.initFromPage(valueCount, ByteBufferInputStream.wrap(values));
    PrimitiveType type = column.getPrimitiveType();
    try (ValuesWriter writer =
        type.getPrimitiveTypeName() == PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY
            ? new FixedLenByteArrayPlainValuesWriter(
                type.getTypeLength(), SLAB_BYTES, SLAB_BYTES, HeapByteBufferAllocator.getInstance())
            : new PlainValuesWriter(
                SLAB_BYTES, SLAB_BYTES, HeapByteBufferAllocator.getInstance())) {
      for (int index = 0; index < valueCount; index++) {
        switch (type.getPrimitiveTypeName()) {
          case INT32 -> writer.writeInteger(reader.readInteger());
          case INT64 -> writer.writeLong(reader.readLong());
          case FLOAT -> writer.writeFloat(reader.readFloat());
          case DOUBLE -> writer.writeDouble(reader.readDouble());
          default -> writer.writeBytes(reader.readBytes());
        }
      }
      return writer.getBytes().copy(HeapByteBufferAllocator.getInstance(), _ -> {});
    }
  }
}
