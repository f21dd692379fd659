package dev.mortise.spark.scan;

import dev.mortise.spark.vector.HeapVector;
import dev.mortise.spark.vector.Slices;
import dev.mortise.spark.vector.ValueKind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DataPage;
import org.apache.parquet.column.page.DataPageV1;
import org.apache.parquet.column.page.DataPageV2;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.io.ParquetDecodingException;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/** Decodes the rows of one data page of a flat column, in order. */
final class PageDecoder {
  private final DataType type;
  private final byte[] bytes;
  private final @Nullable RunLengthDecoder definitionLevels;
  private final @Nullable HeapVector dictionary;

  /** Dictionary ids, or booleans. */
  private final @Nullable RunLengthDecoder runs;

  private final PlainDecoder plain;

  PageDecoder(
      DataPage page, ColumnDescriptor column, DataType type, @Nullable HeapVector chunkDictionary)
      throws IOException {
    boolean isOptional = column.getMaxDefinitionLevel() > 0;
    byte[] bytes;
    Encoding encoding;
    int levelsStart = 0;
    int offset = 0;
    if (page instanceof DataPageV2 v2) {
      bytes = toPaddedArray(List.of(v2.getDefinitionLevels(), v2.getData()));
      encoding = v2.getDataEncoding();
      offset = (int) v2.getDefinitionLevels().size();
    } else {
      DataPageV1 v1 = (DataPageV1) page;
      bytes = toPaddedArray(List.of(v1.getBytes()));
      encoding = v1.getValueEncoding();
      if (isOptional) {
        if (v1.getDlEncoding() != Encoding.RLE) {
          throw new ParquetDecodingException(
              "unsupported encoding of definition levels: " + v1.getDlEncoding());
        }
        levelsStart = Integer.BYTES;
        offset = levelsStart + ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt();
      }
    }
    int limit = bytes.length - Slices.PADDING;
    this.type = type;
    this.definitionLevels = isOptional ? new RunLengthDecoder(bytes, levelsStart, offset, 1) : null;
    if (encoding.usesDictionary() && chunkDictionary == null) {
      throw new ParquetDecodingException("the dictionary page is missing");
    }
    this.dictionary = encoding.usesDictionary() ? chunkDictionary : null;
    this.runs =
        encoding.usesDictionary()
            ? new RunLengthDecoder(bytes, offset + 1, limit, bytes[offset])
            : encoding == Encoding.RLE
                ? new RunLengthDecoder(bytes, offset + Integer.BYTES, limit, 1)
                : null;
    // Some writers omit an encoding from the footer, by which the decoder was chosen.
    if (runs == null && encoding != Encoding.PLAIN) {
      int valueCount =
          isOptional
              ? IntStream.of(
                      new RunLengthDecoder(bytes, levelsStart, offset, 1)
                          .read(page.getValueCount()))
                  .sum()
              : page.getValueCount();
      bytes =
          toPaddedArray(
              List.of(
                  PlainTranscoder.transcode(
                      ByteBuffer.wrap(bytes, offset, limit - offset),
                      encoding,
                      column,
                      valueCount)));
      offset = 0;
      limit = bytes.length - Slices.PADDING;
    }
    this.bytes = bytes;
    this.plain =
        new PlainDecoder(
            column.getPrimitiveType(), ValueKind.find(type).orElseThrow(), bytes, offset, limit);
  }

  static HeapVector decodeDictionary(DictionaryPage page, ColumnDescriptor column, DataType type)
      throws IOException {
    byte[] bytes = toPaddedArray(List.of(page.getBytes()));
    long[] entries =
        new PlainDecoder(
                column.getPrimitiveType(),
                ValueKind.find(type).orElseThrow(),
                bytes,
                0,
                bytes.length - Slices.PADDING)
            .read(page.getDictionarySize());
    return toVector(type, entries.length, entries, bytes, null);
  }

  private static byte[] toPaddedArray(List<BytesInput> parts) throws IOException {
    byte[] bytes =
        new byte
            [Math.toIntExact(parts.stream().mapToLong(BytesInput::size).sum() + Slices.PADDING)];
    int offset = 0;
    for (BytesInput part : parts) {
      int size = (int) part.size();
      new java.io.DataInputStream(part.toInputStream()).readFully(bytes, offset, size);
      offset += size;
    }
    return bytes;
  }

  private static HeapVector toVector(
      DataType type, int size, long[] values, byte[] bytes, boolean @Nullable [] nulls) {
    return ValueKind.find(type).orElseThrow().isVariableLength()
        ? HeapVector.ofSlices(type, size, values, bytes, nulls)
        : HeapVector.of(type, size, values, nulls);
  }

  HeapVector read(int rowCount) {
    boolean[] nulls = null;
    int[] valueRows = null;
    int valueCount = rowCount;
    if (definitionLevels != null && !definitionLevels.skipIfAllEqual(1, rowCount)) {
      nulls = new boolean[rowCount];
      valueRows = definitionLevels.read(rowCount);
      valueCount = replaceLevelsWithRows(valueRows, nulls);
      if (valueCount == rowCount) {
        nulls = null;
        valueRows = null;
      }
    }
    if (runs != null && dictionary != null) {
      int[] ids = runs.read(valueCount);
      return dictionary.lookUp(
          rowCount, valueRows == null ? ids : scatter(ids, valueRows, valueCount), nulls);
    }
    long[] values =
        runs == null
            ? plain.read(valueCount)
            : IntStream.of(runs.read(valueCount)).asLongStream().toArray();
    return toVector(
        type,
        rowCount,
        valueRows == null ? values : scatter(values, valueRows, valueCount),
        bytes,
        nulls);
  }

  /** Moves the rows that have a value to the front of {@code levels}, and returns their count. */
  private static int replaceLevelsWithRows(int[] levels, boolean[] nulls) {
    int count = 0;
    for (int row = 0; row < levels.length; row++) {
      int level = levels[row];
      nulls[row] = level == 0;
      levels[count] = row;
      count += level;
    }
    return count;
  }

  private static int[] scatter(int[] values, int[] rows, int count) {
    int[] result = new int[rows.length];
    for (int index = 0; index < count; index++) {
      result[rows[index]] = values[index];
    }
    return result;
  }

  private static long[] scatter(long[] values, int[] rows, int count) {
    long[] result = new long[rows.length];
    for (int index = 0; index < count; index++) {
      result[rows[index]] = values[index];
    }
    return result;
  }
}
