package dev.mortise.spark.parquet;

import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.HeapVector;
import dev.mortise.spark.vector.KeyTable;
import dev.mortise.spark.vector.Slices;
import dev.mortise.spark.vector.ValueKind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageWriter;
import org.apache.parquet.column.statistics.SizeStatistics;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.spark.sql.types.DataType;

/**
 * Encodes one column of one row group. It writes dictionary ids for as long as that is smaller, by
 * the rules of Parquet's own writer.
 */
@SuppressWarnings("deprecation") // Version 1 pages, which Spark writes, name these encodings.
final class ColumnEncoder {
  private final PrimitiveType type;
  private final boolean isOptional;
  private final PageWriter pages;
  private final PlainValues plain;
  private final int maxPageRows;
  private final int[] definitionLevels;
  private final int[] ids;
  private final KeyTable dictionary;

  /** The values of the current page, without its NULLs. */
  private final List<HeapVector> pending = new ArrayList<>();

  private boolean usesDictionary;

  /** The entries that written pages refer to. */
  private int usedEntryCount;

  private int rowCount;
  private int valueCount;
  private long stringBytes;

  ColumnEncoder(DataType dataType, ColumnDescriptor column, PageWriter pages, int maxPageRows) {
    this.type = column.getPrimitiveType();
    this.isOptional = column.getMaxDefinitionLevel() > 0;
    this.pages = pages;
    this.plain = new PlainValues(type);
    this.maxPageRows = maxPageRows;
    this.definitionLevels = new int[maxPageRows + RunLengthEncoder.GROUP_SIZE];
    this.ids = new int[maxPageRows + RunLengthEncoder.GROUP_SIZE];
    this.dictionary = new KeyTable(List.of(dataType));
    this.usesDictionary = plain.allowsDictionary();
  }

  static boolean supports(DataType type) {
    return ValueKind.find(type).filter(kind -> kind != ValueKind.BINARY).isPresent();
  }

  void add(HeapVector vector) throws IOException {
    boolean isString = vector.getKind() == ValueKind.STRING;
    long[] slices = isString ? vector.getValues() : new long[0];
    for (int from = 0; from < vector.getSize(); ) {
      int to = Math.min(vector.getSize(), from + maxPageRows - rowCount);
      for (int row = from; isString && row < to; row++) {
        stringBytes += vector.isNullAt(row) ? 0 : Slices.getLength(slices[row]);
        if (stringBytes >= ParquetProperties.DEFAULT_PAGE_SIZE) {
          to = row + 1;
        }
      }
      addRange(vector, from, to);
      from = to;
      if (rowCount == maxPageRows || stringBytes >= ParquetProperties.DEFAULT_PAGE_SIZE) {
        writePage();
      }
    }
  }

  private void addRange(HeapVector vector, int from, int to) {
    HeapVector values = vector;
    if (!vector.hasNull() && to - from == vector.getSize()) {
      Arrays.fill(definitionLevels, rowCount, rowCount + to, 1);
    } else {
      int[] rows = new int[to - from];
      int count = 0;
      for (int row = from; row < to; row++) {
        int level = vector.isNullAt(row) ? 0 : 1;
        definitionLevels[rowCount + row - from] = level;
        rows[count] = row;
        count += level;
      }
      values = vector.select(rows, count);
    }
    pending.add(values);
    rowCount += to - from;
    valueCount += values.getSize();
  }

  long getBufferedBytes() {
    return pages.getMemSize() + dictionary.getRetainedBytes();
  }

  void finish() throws IOException {
    if (rowCount > 0) {
      writePage();
    }
    if (usedEntryCount > 0) {
      BytesInput entries =
          plain.encode(
              dictionary.getKeys().slice(0, usedEntryCount).columns(),
              Statistics.createStats(type));
      pages.writeDictionaryPage(
          new DictionaryPage(entries, usedEntryCount, Encoding.PLAIN_DICTIONARY));
    }
  }

  private void writePage() throws IOException {
    if (!isOptional && valueCount < rowCount) {
      throw new IllegalStateException(
          "column " + type.getName() + " holds NULL, which its type does not allow");
    }
    Statistics<?> statistics = Statistics.createStats(type);
    statistics.incrementNumNulls(rowCount - valueCount);
    Optional<BytesInput> encodedIds =
        usesDictionary && valueCount > 0 ? encodeIds(statistics) : Optional.empty();
    BytesInput values = encodedIds.orElseGet(() -> plain.encode(pending, statistics));
    BytesInput levels =
        isOptional ? RunLengthEncoder.encode(definitionLevels, rowCount, 1) : BytesInput.empty();
    // Parquet records no histograms of levels for a flat column.
    pages.writePage(
        BytesInput.concat(
            isOptional ? BytesInput.fromInt((int) levels.size()) : BytesInput.empty(),
            levels,
            values),
        rowCount,
        rowCount,
        statistics,
        new SizeStatistics(type, stringBytes, List.of(), List.of()),
        org.apache.parquet.column.statistics.geospatial.GeospatialStatistics.newBuilder(type)
            .build(),
        Encoding.BIT_PACKED,
        isOptional ? Encoding.RLE : Encoding.BIT_PACKED,
        encodedIds.isPresent() ? Encoding.PLAIN_DICTIONARY : Encoding.PLAIN);
    pending.clear();
    rowCount = 0;
    valueCount = 0;
    stringBytes = 0;
  }

  /** Returns empty once the dictionary is too large, or if it saves nothing on the first page. */
  private Optional<BytesInput> encodeIds(Statistics<?> statistics) {
    int offset = 0;
    for (HeapVector values : pending) {
      System.arraycopy(
          dictionary.findOrInsert(new Batch(List.of(values), values.getSize())),
          0,
          ids,
          offset,
          values.getSize());
      offset += values.getSize();
    }
    int bitWidth =
        Math.max(1, Integer.SIZE - Integer.numberOfLeadingZeros(dictionary.getSize() - 1));
    long dictionaryBytes =
        plain.computeSize(dictionary.getSize(), dictionary.getVariableLengthBytes());
    usesDictionary =
        dictionaryBytes <= ParquetProperties.DEFAULT_DICTIONARY_PAGE_SIZE
            && (usedEntryCount > 0
                || dictionaryBytes + (long) valueCount * bitWidth / Byte.SIZE
                    < plain.computeSize(valueCount, stringBytes));
    if (!usesDictionary) {
      return Optional.empty();
    }
    usedEntryCount = dictionary.getSize();
    addDistinctValues(statistics);
    return Optional.of(
        BytesInput.concat(
            BytesInput.from(new byte[] {(byte) bitWidth}),
            RunLengthEncoder.encode(ids, valueCount, bitWidth)));
  }

  private void addDistinctValues(Statistics<?> statistics) {
    boolean[] isSeen = new boolean[usedEntryCount];
    int[] distinctIds = new int[Math.min(valueCount, usedEntryCount)];
    int count = 0;
    for (int index = 0; index < valueCount; index++) {
      if (!isSeen[ids[index]]) {
        isSeen[ids[index]] = true;
        distinctIds[count++] = ids[index];
      }
    }
    plain.encode(
        List.of(dictionary.getKeys().columns().getFirst().view(distinctIds, count, null)),
        statistics);
  }
}
