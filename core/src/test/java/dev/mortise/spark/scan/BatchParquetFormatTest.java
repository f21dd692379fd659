package dev.mortise.spark.scan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.PlanFixture;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.BatchBuilder;
import dev.mortise.spark.vector.BatchImporter;
import dev.mortise.spark.vector.LazyColumnarBatch;
import dev.mortise.spark.vector.RandomBatches;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.Util;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/**
 * Compares Mortise's decoder with Parquet's own record reader, which Spark uses if vectorization is
 * off.
 */
class BatchParquetFormatTest {
  /** Spark expressions of an integer. */
  private static final List<String> VALUES =
      List.of(
          "# % 3 = 0",
          "tinyint(# % 200 - 100)",
          "smallint(# % 30000 - 9)",
          "int(hash(#)) + 0 * int(#)",
          "xxhash64(#) + 0 * #",
          "float(if(# = 5, 'NaN', string(# / 8)))",
          "if(# = 5, double('NaN'), -# / 3)",
          "(# / 4 - 900)::DECIMAL(8, 2)",
          "(# * 1234567 / 4 - 9e9)::DECIMAL(17, 2)",
          "((# - 700) * 1e17)::DECIMAL(30, 2)",
          "date_add(DATE '1400-01-01', int(#) * 9)",
          "timestamp_micros(# * 987654321987 - 9e14::BIGINT)",
          "timestamp_micros(# * 9876543)::TIMESTAMP_NTZ",
          "repeat('\u00e9', int(# % 40)) || if(# % 40 = 0, '', #::STRING)",
          "encode(string(#), 'UTF-8')");

  private static final List<String> FILTERS =
      List.of("true", "id BETWEEN 9000 AND 9100 OR id > 21000", "id < 4001", "id < 0");

  @TempDir Path directory;

  private final SparkSession spark = TestSpark.SESSION.newSession();

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4, 5, 6, 7, 8})
  void decodesAsParquetDoes(int seed) throws IOException {
    Random random = new Random(seed * 7_919L);
    spark.conf().set("spark.sql.parquet.writeLegacyFormat", seed == 1);
    spark
        .conf()
        .set("spark.sql.parquet.outputTimestampType", seed % 2 == 0 ? "INT96" : "TIMESTAMP_MICROS");
    // Version 2 pages keep the plain and dictionary encodings only for values that repeat.
    boolean isVersion2 = seed == 4;
    boolean hidesEncodings = seed == 8;
    List<String> columns =
        new ArrayList<>(
            List.of(
                isVersion2 ? "id div 1000 * 1000 AS id" : "id", "nullif(id div 20000, 1) AS part"));
    for (String value : VALUES) {
      String number =
          isVersion2
              ? "id % 7"
              : List.of("id", "id % 7", "if(id < 9000, id % 7, id)").get(random.nextInt(3));
      String nullable =
          List.of("%s", "if(id %% 5 = 1, NULL, %s)", "if(id BETWEEN 3000 AND 12000, NULL, %s)")
              .get(random.nextInt(3));
      columns.add(
          value.replace("#", "(" + nullable.formatted(number) + ")") + " AS c" + columns.size());
    }
    spark
        .range(0, 25_000, 1, 1)
        .selectExpr(columns.toArray(String[]::new))
        .write()
        .partitionBy("part")
        .option("compression", List.of("snappy", "zstd", "gzip", "none").get(seed % 4))
        .option(
            "parquet.writer.version", isVersion2 || hidesEncodings ? "PARQUET_2_0" : "PARQUET_1_0")
        .option("parquet.enable.dictionary", seed != 2)
        .option("parquet.dictionary.page.size", 4_096)
        .option("parquet.page.size", 500 + random.nextInt(20_000))
        .option("parquet.block.size", 300_000 + random.nextInt(2_000_000))
        .mode("overwrite")
        .parquet(directory.toString());

    if (hidesEncodings) {
      for (File file : FileUtils.listFiles(directory.toFile(), new String[] {"parquet"}, true)) {
        declareOnlyPlainEncoding(file.toPath());
      }
    }

    assertDecodes(FILTERS.get(seed % FILTERS.size()), random.nextLong());
  }

  /** Some writers list fixed encodings in the footer, whichever their pages have. */
  private static void declareOnlyPlainEncoding(Path file) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    int footerLength = BytesUtils.readIntLittleEndian(bytes, bytes.length - 8);
    int footerOffset = bytes.length - 8 - footerLength;
    FileMetaData footer =
        Util.readFileMetaData(new ByteArrayInputStream(bytes, footerOffset, footerLength));
    footer.getRow_groups().stream()
        .flatMap(group -> group.getColumns().stream())
        .forEach(chunk ->
            chunk.getMeta_data().setEncodings(List.of(org.apache.parquet.format.Encoding.PLAIN)));
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    output.write(bytes, 0, footerOffset);
    Util.writeFileMetaData(footer, output);
    BytesUtils.writeIntLittleEndian(output, output.size() - footerOffset);
    output.write(bytes, 0, 4);
    Files.write(file, output.toByteArray());
    Files.deleteIfExists(file.resolveSibling("." + file.getFileName() + ".crc"));
  }

  @Test
  void decodesFileThatDuckDbWrote() {
    Oracle.writeParquet(
        "SELECT range AS id, nullif(range % 9, 3)::INT AS a, md5(range::TEXT) AS b, NULL::BIGINT AS"
            + " c FROM range(130000)",
        directory.resolve("rows.parquet"));

    assertDecodes("true", 1);
  }

  @ParameterizedTest
  @CsvSource({
    "1::INT, BIGINT",
    "1::UINTEGER, BIGINT",
    "1::FLOAT, DOUBLE",
    "'1::DECIMAL(5, 1)', 'DECIMAL(9, 2)'",
    "1::BIGINT AS other, BIGINT"
  })
  void leavesConvertedOrMissingColumnToSpark(String value, String type) {
    Oracle.writeParquet(
        "SELECT %s%s".formatted(value, value.contains(" AS ") ? "" : " AS n"),
        directory.resolve("rows.parquet"));

    assertThat(
            scan(spark.read().schema("n " + type).parquet(directory.toString()))
                .map(LazyColumnarBatch.class::isInstance)
                .collect())
        .containsExactly(false);
  }

  @Test
  void leavesRebasedDatesToSpark() {
    spark.conf().set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY");
    spark
        .sql("SELECT DATE '1000-01-01' AS day")
        .write()
        .mode("overwrite")
        .parquet(directory.toString());

    assertThat(
            scan(spark.read().parquet(directory.toString()))
                .map(LazyColumnarBatch.class::isInstance)
                .collect())
        .containsExactly(false);
  }

  @Test
  void rejectsColumnThatIsLoadedAfterTheScanAdvanced() {
    Oracle.writeParquet("FROM range(10000)", directory.resolve("rows.parquet"));
    JavaRDD<Integer> sizes =
        scan(spark.read().parquet(directory.toString()))
            .mapPartitions(batches -> {
              List<Batch> all = new ArrayList<>();
              batches.forEachRemaining(batch -> all.add(new BatchImporter().importBatch(batch)));
              return List.of(all.getFirst().columns().getFirst().getSize()).iterator();
            });

    assertThatThrownBy(sizes::collect)
        .hasMessageContaining("was loaded after the scan had reached batch");
  }

  private static JavaRDD<ColumnarBatch> scan(Dataset<Row> rows) {
    FileSourceScanExec scan =
        PlanFixture.getOnlyNode(FileSourceScanExec.class, rows.queryExecution().sparkPlan());
    return rows.sparkSession()
        .withActive(
            () -> BatchParquetFormat.convertScan(scan).orElseThrow().executeColumnar().toJavaRDD());
  }

  /** A third of the batches is never loaded, so that the decoder skips rows and pages. */
  private void assertDecodes(String filter, long seed) {
    Dataset<Row> table = spark.read().parquet(directory.toString());
    List<Tuple2<Integer, ArrayList<List<String>>>> batches =
        scan(table.where(filter))
            .mapPartitions(input -> {
              Random random = new Random(seed);
              List<Tuple2<Integer, ArrayList<List<String>>>> results = new ArrayList<>();
              input.forEachRemaining(carrier -> {
                Batch batch = new BatchImporter().importBatch((LazyColumnarBatch) carrier);
                boolean isLoaded = results.isEmpty() || random.nextInt(3) > 0;
                results.add(
                    new Tuple2<>(
                        batch.rowCount(),
                        new ArrayList<>(
                            RandomBatches.toRows(isLoaded ? List.of(batch) : List.of()))));
              });
              return results.iterator();
            })
            .collect();

    spark.conf().set("spark.sql.parquet.enableVectorizedReader", false);
    List<DataType> types = Stream.of(table.schema().fields()).map(StructField::dataType).toList();
    List<InternalRow> expected =
        List.of(table.where("true").queryExecution().executedPlan().executeCollect());
    List<Batch> expectedBatches = new ArrayList<>();
    BatchBuilder.convert(expected.iterator(), types).forEachRemaining(expectedBatches::add);
    Set<List<String>> expectedRows = new HashSet<>(RandomBatches.toRows(expectedBatches));
    assertThat(
            batches.stream()
                .flatMap(batch -> batch._2().stream())
                .filter(row -> !expectedRows.contains(row))
                .limit(3))
        .isEmpty();
    long rowCount = batches.stream().mapToLong(Tuple2::_1).sum();
    if (filter.equals("true")) {
      assertThat(rowCount).isEqualTo(expected.size());
    } else {
      assertThat(rowCount).isBetween(table.where(filter).count(), expected.size() / 2L);
    }
  }
}
