package dev.mortise.spark.parquet;

import static dev.mortise.spark.compat.Scala.seq;

import dev.mortise.spark.compat.TaskSample;
import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.BatchBuilder;
import dev.mortise.spark.vector.RowChecksum;
import dev.mortise.spi.MortiseException;
import java.io.Closeable;
import java.io.IOException;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.paths.SparkPath;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Reads a written file with Spark's own reader, and compares a checksum of its first rows with that
 * of the writer's input.
 */
public final class ReadBackCheck {
  private static final int MAX_ROW_COUNT = 500_000;
  private static final int MAX_VALUE_COUNT = 1_500_000;

  private static final int MAX_FILES_PER_TASK = 4;

  /** Spark's reader holds 4,096 rows at once, and longer ones could exhaust the heap. */
  private static final long MAX_ROW_BYTES = 32 << 10;

  private final scala.Function1<PartitionedFile, scala.collection.Iterator<InternalRow>> reader;
  private final int rowCount;
  private final RowChecksum expected;
  private boolean hasLongRows;

  private ReadBackCheck(
      scala.Function1<PartitionedFile, scala.collection.Iterator<InternalRow>> reader,
      int columnCount) {
    this.reader = reader;
    this.rowCount = Math.min(MAX_ROW_COUNT, Math.ceilDiv(MAX_VALUE_COUNT, columnCount));
    this.expected = new RowChecksum(rowCount);
  }

  /** Selects the files of one write. Each task has its own copy. */
  static final class Sampler implements Serializable {
    private static final long serialVersionUID = 1;

    private final scala.Function1<PartitionedFile, scala.collection.Iterator<InternalRow>> reader;
    private final long seed;
    private final int columnCount;
    private int fileCount;

    Sampler(SparkSession spark, StructType schema, Configuration hadoop, long seed) {
      this.reader =
          new ParquetFileFormat()
              .buildReaderWithPartitionValues(
                  spark,
                  schema,
                  new StructType(),
                  schema.asNullable(),
                  seq(List.of()),
                  new scala.collection.immutable.Map.Map1<>(
                      FileFormat.OPTION_RETURNING_BATCH(), "false"),
                  new Configuration(hadoop));
      this.seed = seed;
      this.columnCount = schema.size();
    }

    Optional<ReadBackCheck> sampleFile() {
      return TaskSample.includesCurrentTask(seed) && fileCount++ < MAX_FILES_PER_TASK
          ? Optional.of(new ReadBackCheck(reader, columnCount))
          : Optional.empty();
    }
  }

  void add(Batch written) {
    hasLongRows |= written.estimateRowBytes() > MAX_ROW_BYTES * written.rowCount();
    expected.add(written);
  }

  /** Call it once the file is closed. */
  void verify(Path file, List<DataType> types, Configuration hadoop) throws IOException {
    // S3A's magic committer hides the file behind an empty marker until the job commits.
    if (hasLongRows || file.toString().contains("/__magic")) {
      return;
    }
    FileStatus status;
    try {
      status = file.getFileSystem(hadoop).getFileStatus(file);
    } catch (java.io.FileNotFoundException _) {
      // An object store's committer may hide the file until the job commits.
      return;
    }
    scala.collection.Iterator<InternalRow> rows =
        reader.apply(
            new PartitionedFile(
                InternalRow.empty(),
                SparkPath.fromPath(file),
                0,
                status.getLen(),
                new String[0],
                status.getModificationTime(),
                status.getLen(),
                scala.collection.immutable.Map$.MODULE$.empty()));
    RowChecksum actual = new RowChecksum(rowCount);
    try (var _ = rows instanceof Closeable resource ? resource : null) {
      for (Iterator<Batch> batches = BatchBuilder.convert(CollectionConverters.asJava(rows), types);
          !actual.isFull() && batches.hasNext(); ) {
        actual.add(batches.next());
      }
    }
    if (!actual.matches(expected)) {
      throw MortiseException.checkFailed(
          "verification of the Parquet writer failed: Spark reads other rows from %s than were written; run with --no-adaptive\nnothing was published"
              .formatted(file.getName()));
    }
  }
}
