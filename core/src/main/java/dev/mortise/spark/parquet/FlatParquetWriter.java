package dev.mortise.spark.parquet;

import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.BatchBuilder;
import dev.mortise.spark.vector.BatchRow;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.parquet.hadoop.CodecFactory;
import org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.ParquetOutputFormat;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.api.WriteSupport;
import org.apache.parquet.hadoop.util.HadoopOutputFile;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.OutputWriter;
import org.apache.spark.sql.execution.datasources.parquet.ParquetWriteSupport;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Encodes one page of each column at a time. Spark's writer passes every value through Parquet's
 * record shredding for nested types, which takes half the time of a broadcast join. Spark still
 * provides the schema and metadata, and Parquet the compression, checksums, indexes and footer.
 */
final class FlatParquetWriter extends OutputWriter {
  /** Wide tables use shorter pages, to bound the buffer size. */
  private static final int MAX_BUFFERED_VALUES = 1 << 20;

  private static final int MIN_PAGE_ROWS = 512;

  private final String path;
  private final List<DataType> types;
  private final WriteSupport.WriteContext writeContext;
  private final ParquetFileWriter file;
  private final CompressionCodecFactory codecs;
  private final CompressionCodecFactory.BytesInputCompressor compressor;
  private final long rowGroupBytes;
  private final int pageRows;
  private final Configuration hadoop;
  private final Optional<ReadBackCheck> readBack;
  private final BatchBuilder rows;
  private ColumnChunkPageWriteStore pages;
  private ColumnEncoder[] columns;
  private long rowCount;
  private boolean closed;

  /**
   * The cursor whose rows from {@code runStart} to {@code runEnd} have been received and not
   * encoded.
   */
  private @Nullable BatchRow cursor;

  private int runStart;
  private int runEnd;

  FlatParquetWriter(
      String path, StructType schema, Configuration hadoop, Optional<ReadBackCheck> readBack)
      throws IOException {
    this.hadoop = hadoop;
    this.readBack = readBack;
    this.path = path;
    this.types = Stream.of(schema.fields()).map(StructField::dataType).toList();
    this.writeContext = new ParquetWriteSupport().init(hadoop);
    Runtime runtime = Runtime.getRuntime();
    this.rowGroupBytes =
        Math.min(
            ParquetOutputFormat.getLongBlockSize(hadoop),
            runtime.maxMemory() / 4 / runtime.availableProcessors());
    this.pageRows =
        Math.max(
            MIN_PAGE_ROWS,
            Math.min(
                ParquetProperties.DEFAULT_PAGE_ROW_COUNT_LIMIT,
                MAX_BUFFERED_VALUES / types.size()));
    this.rows = new BatchBuilder(types, Math.min(pageRows, Batch.TARGET_ROW_COUNT));
    this.codecs = new CodecFactory(hadoop, ParquetProperties.DEFAULT_PAGE_SIZE);
    this.compressor =
        codecs.getCompressor(
            org.apache.parquet.hadoop.metadata.CompressionCodecName.fromConf(
                hadoop.get(ParquetOutputFormat.COMPRESSION)));
    this.pages = createPageStore();
    this.columns = createEncoders();
    this.file =
        new ParquetFileWriter(
            HadoopOutputFile.fromPath(new Path(path), hadoop),
            writeContext.getSchema(),
            ParquetFileWriter.Mode.CREATE,
            rowGroupBytes,
            ParquetWriter.MAX_PADDING_SIZE_DEFAULT,
            null,
            ParquetProperties.builder().build());
    file.start();
  }

  private ColumnChunkPageWriteStore createPageStore() {
    return new ColumnChunkPageWriteStore(
        compressor,
        writeContext.getSchema(),
        HeapByteBufferAllocator.getInstance(),
        ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH);
  }

  private ColumnEncoder[] createEncoders() {
    var descriptors = writeContext.getSchema().getColumns();
    return IntStream.range(0, types.size())
        .mapToObj(i ->
            new ColumnEncoder(
                types.get(i),
                descriptors.get(i),
                pages.getPageWriter(descriptors.get(i)),
                pageRows))
        .toArray(ColumnEncoder[]::new);
  }

  @Override
  @SuppressWarnings(
      "ReferenceEquality") // Each batch has one cursor, and its equals compares values.
  public void write(InternalRow row) {
    if (row == cursor && cursor.getIndex() == runEnd) {
      runEnd++;
    } else if (row instanceof BatchRow next) {
      flush();
      cursor = next;
      runStart = next.getIndex();
      runEnd = runStart + 1;
    } else {
      if (cursor != null || rows.isFull()) {
        flush();
      }
      rows.append(row);
    }
  }

  private void flush() {
    if (cursor != null) {
      writeBatch(cursor.getBatch().slice(runStart, runEnd));
      cursor = null;
    } else if (!rows.isEmpty()) {
      writeBatch(rows.flush());
    }
  }

  private void writeBatch(Batch batch) {
    try {
      readBack.ifPresent(check -> check.add(batch));
      for (int ordinal = 0; ordinal < columns.length; ordinal++) {
        columns[ordinal].add(batch.columns().get(ordinal));
      }
      rowCount += batch.rowCount();
      if (Stream.of(columns).mapToLong(ColumnEncoder::getBufferedBytes).sum() >= rowGroupBytes) {
        endRowGroup();
        pages = createPageStore();
        columns = createEncoders();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void endRowGroup() throws IOException {
    if (rowCount > 0) {
      for (ColumnEncoder column : columns) {
        column.finish();
      }
      file.startBlock(rowCount);
      pages.flushToFileWriter(file);
      file.endBlock();
      rowCount = 0;
    }
    pages.close();
  }

  @Override
  public void close() {
    // Spark closes again when it aborts a task whose first close failed.
    if (closed) {
      return;
    }
    closed = true;
    try (file) {
      flush();
      endRowGroup();
      Map<String, String> metadata = new HashMap<>(writeContext.getExtraMetaData());
      metadata.put(ParquetWriter.OBJECT_MODEL_NAME_PROP, "mortise");
      file.end(metadata);
      if (readBack.isPresent()) {
        readBack.get().verify(new Path(path), types, hadoop);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      codecs.release();
    }
  }

  @Override
  public String path() {
    return path;
  }
}
