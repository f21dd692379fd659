package dev.mortise.connectors.file;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.connectors.publish.WriteMode;
import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spi.Input;
import dev.mortise.testing.StageTester;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Spark and DuckDB read the same values from write-parquet's files as from those of Spark's writer.
 */
class WriteParquetTest {
  private static final List<String> COLUMN_EXPRESSIONS =
      List.of(
          "n % 2 = 0",
          "tinyint(n % 128)",
          "smallint(n % 30000)",
          "int(n % 2000000000)",
          "n",
          "float(n / 7e0)",
          "CASE n % 5 WHEN 0 THEN double('NaN') WHEN 1 THEN -0e0 ELSE n / 3e0 END",
          "CAST(n % 1000000 / 100 AS DECIMAL(7, 2))",
          "CAST(n % 100000000000000 AS DECIMAL(18, 3))",
          "CAST(n AS DECIMAL(38, 10))",
          "date_from_unix_date(int(n % 700000))",
          "timestamp_micros(n % 60000000000000000)",
          "CAST(timestamp_micros(n % 9000000000000000) AS TIMESTAMP_NTZ)",
          "repeat(concat('é', n), int(abs(n % 9)))");

  @TempDir Path directory;

  /**
   * Each type with each pattern: unique, few values, long runs, a dictionary that overflows, and
   * NULLs.
   */
  static Stream<Arguments> listCases() {
    return Stream.of(
        Arguments.of("xxhash64(id)", 25_001, "INT96"),
        Arguments.of("xxhash64(id % 300)", 41_003, "TIMESTAMP_MICROS"),
        Arguments.of("nullif(xxhash64(id div 700), xxhash64(3L))", 20_000, "TIMESTAMP_MILLIS"),
        Arguments.of("xxhash64(if(id < 30000, id % 5, id))", 110_000, "INT96"),
        Arguments.of("if(id < 21000 OR id % 3 = 0, NULL, xxhash64(id % 9))", 43_000, "INT96"),
        Arguments.of("7L", 1, "INT96"),
        Arguments.of("id", 0, "INT96"));
  }

  @ParameterizedTest
  @MethodSource("listCases")
  void matchesSparkWriterForEveryFlatType(String seedExpression, int rowCount, String timestampType)
      throws Exception {
    SparkSession spark = TestSpark.SESSION.newSession();
    spark.conf().set("spark.sql.parquet.outputTimestampType", timestampType);
    spark.conf().set("parquet.block.size", 3 << 20);
    Stream<String> columns =
        IntStream.range(0, COLUMN_EXPRESSIONS.size())
            .mapToObj(i -> COLUMN_EXPRESSIONS.get(i) + " AS c" + i);
    Dataset<Row> rows =
        spark
            .range(0, rowCount, 1, 1)
            .selectExpr("id", seedExpression + " AS n")
            .selectExpr(Stream.concat(Stream.of("id"), columns).toArray(String[]::new));
    String actualPath = directory + "/ours";
    String expectedPath = directory + "/sparks";
    new StageTester(spark)
        .input("rows", rows)
        .write(
            new WriteParquet(),
            WriteOptions.of(new Input("rows"), actualPath, WriteMode.OVERWRITE, List.of()));
    rows.write().parquet(expectedPath);

    Dataset<Row> actual = spark.read().parquet(actualPath);
    Dataset<Row> expected = spark.read().parquet(expectedPath);
    assertThat(actual.schema()).isEqualTo(expected.schema());
    assertThat(actual.selectExpr("xxhash64(*)").collectAsList())
        .isEqualTo(expected.selectExpr("xxhash64(*)").collectAsList());
    // Pushed-down filters use the statistics and the page index, so they validate both.
    List<String> filters =
        List.of(
            "c3 > 1999000000",
            "c4 < -9200000000000000000",
            "c6 > 3e18",
            "c7 < -9990",
            "c9 > 9200000000000000000",
            "c13 > 'é92'",
            "c4 IS NULL");
    Row expectedCounts =
        expected
            .selectExpr(filters.stream().map("count_if(%s)"::formatted).toArray(String[]::new))
            .first();
    for (int index = 0; index < filters.size(); index++) {
      String filter = filters.get(index);
      assertThat(actual.where(filter).count()).as(filter).isEqualTo(expectedCounts.getLong(index));
    }
    String checksum =
        "SELECT count(*) || ' ' || coalesce(sum(hash(t)::HUGEINT), 0) FROM '%s/*.parquet' t";
    assertThat(queryValue(checksum.formatted(actualPath)))
        .isEqualTo(queryValue(checksum.formatted(expectedPath)))
        .startsWith(rowCount + " ");
    assertThat(
            queryValue(
                "SELECT count(*) FROM parquet_kv_metadata('%s/*.parquet') WHERE value = 'mortise'"
                    .formatted(actualPath)))
        .as("the flat writer was used")
        .isEqualTo("1");
  }

  @Test
  void fallsBackToSparkWriterForNestedColumns() throws Exception {
    SparkSession spark = TestSpark.SESSION;
    new StageTester(spark)
        .input("rows", spark.sql("SELECT array(1, NULL) AS a"))
        .write(
            new WriteParquet(),
            WriteOptions.of(new Input("rows"), directory + "/out", WriteMode.OVERWRITE, List.of()));

    assertThat(queryValue("SELECT a::VARCHAR FROM '" + directory + "/out/*.parquet'"))
        .isEqualTo("[1, NULL]");
  }

  private static String queryValue(String query) {
    return Oracle.queryRows(query).getFirst();
  }
}
