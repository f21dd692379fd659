package dev.mortise.spark.sql;

import dev.mortise.spark.compat.Plans;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** Rows that were computed once and stored on the executors' disks, as a leaf plan. */
public record MaterializedRows(Dataset<Row> rows, long rowCount) {
  private static final int CHUNK_BYTES = 1 << 20;

  /**
   * Computes the rows, and returns them in {@code targetSession}. Spark's checkpoint would
   * serialize each row separately, which takes longer than most queries.
   */
  public static MaterializedRows of(Dataset<Row> rows, SparkSession targetSession) {
    // A new Dataset, since one that has been planned before would not be planned for this sink.
    Dataset<Row> unplanned = Plans.toDataset(rows.sparkSession(), rows.queryExecution().analyzed());
    StructType schema = unplanned.schema();
    return SQLExecution.withNewExecutionId(
        unplanned.queryExecution(),
        Option.apply("settle"),
        () -> {
          JavaRDD<byte[]> chunks =
              unplanned
                  .queryExecution()
                  .executedPlan()
                  .execute()
                  .toJavaRDD()
                  .mapPartitions(part -> packRows(part, schema));
          // A replica, or else the lineage, replaces the blocks of a lost executor.
          chunks.persist(
              targetSession.sparkContext().isLocal()
                  ? org.apache.spark.storage.StorageLevel.DISK_ONLY()
                  : org.apache.spark.storage.StorageLevel.DISK_ONLY_2());
          long count =
              chunks.map(chunk -> (long) ByteBuffer.wrap(chunk).getInt()).fold(0L, Long::sum);
          int columnCount = schema.size();
          RDD<InternalRow> unpacked = chunks.flatMap(chunk -> unpackRows(chunk, columnCount)).rdd();
          return new MaterializedRows(
              Plans.toClassic(targetSession).internalCreateDataFrame(unpacked, schema, false),
              count);
        });
  }

  /** Each chunk is its number of rows, and then each row after its length. */
  private static Iterator<byte[]> packRows(Iterator<InternalRow> rows, StructType schema) {
    UnsafeProjection encode = UnsafeProjection.create(schema);
    return new Iterator<>() {
      private ByteBuffer chunk = ByteBuffer.allocate(2 * CHUNK_BYTES);

      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public byte[] next() {
        int count = 0;
        for (chunk.clear().putInt(0); chunk.position() < CHUNK_BYTES && rows.hasNext(); count++) {
          InternalRow next = rows.next();
          UnsafeRow row = next instanceof UnsafeRow encoded ? encoded : encode.apply(next);
          if (chunk.remaining() < Integer.BYTES + row.getSizeInBytes()) {
            chunk = ByteBuffer.allocate(2 * CHUNK_BYTES + row.getSizeInBytes()).put(chunk.flip());
          }
          row.writeTo(chunk.putInt(row.getSizeInBytes()));
        }
        byte[] full = new byte[chunk.position()];
        chunk.putInt(0, count).flip().get(full);
        return full;
      }
    };
  }

  private static Iterator<InternalRow> unpackRows(byte[] bytes, int columnCount) {
    ByteBuffer chunk = ByteBuffer.wrap(bytes);
    return Stream.<InternalRow>generate(
            () -> {
              UnsafeRow row = new UnsafeRow(columnCount);
              int size = chunk.getInt();
              row.pointTo(
                  bytes,
                  org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET + (long) chunk.position(),
                  size);
              chunk.position(chunk.position() + size);
              return row;
            })
        .limit(chunk.getInt())
        .iterator();
  }
}
