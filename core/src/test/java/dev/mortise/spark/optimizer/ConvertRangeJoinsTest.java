package dev.mortise.spark.optimizer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.JoinBuilder;
import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestPipeline;
import dev.mortise.fixtures.TestRun;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs range predicates in SQL, with nothing declared, and compares the rows with DuckDB's. */
class ConvertRangeJoinsTest {
  private TestPipeline tables;

  @BeforeEach
  void createTables(@TempDir Path directory) {
    tables =
        new TestPipeline(directory)
            .withParquet(
                "a",
                "SELECT range AS id, range % 4 AS k, nullif(range * 7 % 101, 3) AS x, nullif(x +"
                    + " range % 5, 50) AS y, if(k = 3, 'text', x::TEXT) AS code FROM range(300)")
            .withParquet(
                "b",
                "SELECT range AS n, range % 3 AS k, nullif(range * 11 % 97, 22)::INT AS lo,"
                    + " nullif(lo + range % 9, 45)::INT AS hi FROM range(40)");
  }

  private RunOutcome assertMatchesDuckDb(String query, TestRun.Option... options) {
    RunOutcome run = tables.withSql("result", query).run(options).assertVerified();
    assertThat(tables.readOutput())
        .isNotEmpty()
        .isEqualTo(
            Oracle.queryRows(
                "WITH a AS (FROM read_parquet('%s')), b AS (FROM read_parquet('%s')) %s"
                    .formatted(tables.resolve("a"), tables.resolve("b"), query)));
    return run;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a JOIN b ON x BETWEEN lo AND hi",
        "a, b WHERE lo <= x AND (x < hi OR hi IS NULL) AND a.k = b.k",
        "b LEFT JOIN a ON x > lo AND x <= coalesce(hi, 1000) AND id <> n",
        "a RIGHT JOIN b ON x BETWEEN lo - 2 AND lo + 2",
        "a LEFT JOIN b ON (x < hi OR hi IS NULL) AND (lo < y OR y IS NULL)"
      })
  void usesSortedIndex(String from) {
    assertThat(assertMatchesDuckDb("SELECT id, n FROM " + from).getJoinText("result", "/executed"))
        .isEqualTo("range");
  }

  @Test
  void usesRangePartitionsForExistsAboveThreshold() {
    RunOutcome run =
        assertMatchesDuckDb(
            "SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE x >= lo AND x < hi)",
            TestRun.withConf("spark.sql.autoBroadcastJoinThreshold", 100));

    assertThat(run.getJoinText("result", "/reason"))
        .startsWith(
            "range partitions; this join can broadcast only its right side, which is measured at");
  }

  @Test
  void raisesNoErrorForOperandOfRowWhoseKeyHasNoMatch() {
    tables
        .withSql(
            "result",
            "SELECT id, n FROM a JOIN b ON a.k = b.k AND CAST(code AS INT) >= lo AND CAST(code AS"
                + " INT) <= hi")
        .run()
        .assertVerified();

    assertThat(tables.readOutput())
        .isNotEmpty()
        .isEqualTo(
            Oracle.queryRows(
                "SELECT id, n FROM read_parquet('%s') a JOIN read_parquet('%s') b ON a.k = b.k AND x BETWEEN lo AND hi"
                    .formatted(tables.resolve("a"), tables.resolve("b"))));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "id, n FROM a FULL JOIN b ON a.k = b.k AND x BETWEEN lo AND hi | sort-merge",
        "/*+ MERGE(b) */ id, n FROM a JOIN b ON a.k = b.k AND x BETWEEN lo AND hi | sort-merge",
        "id, n FROM a JOIN b ON a.k = b.k AND x < hi | broadcast"
      })
  void leavesOtherJoinsToSpark(String query, String strategy) {
    assertThat(assertMatchesDuckDb("SELECT " + query).getJoinText("result", "/executed"))
        .isEqualTo(strategy);
  }

  @Test
  void leavesUndeclaredPredicateToSparkWithoutAqe() {
    assertThat(
            assertMatchesDuckDb(
                    "SELECT id, n FROM a JOIN b ON x BETWEEN lo AND hi", TestRun.NO_ADAPTIVE)
                .getJoinText("result", "/executed"))
        .isEqualTo("broadcast");
  }

  @Test
  void usesSortedIndexForConditionOfJoinStage() {
    RunOutcome run =
        tables
            .withJoin(
                "result",
                JoinBuilder.join("a", "b").withKeys("k").withCondition("x >= lo AND x < hi"))
            .run()
            .assertVerified();

    assertThat(run.getJoinText("result", "/executed")).isEqualTo("range");
    assertThat(run.getJoinText("result", "/reason")).endsWith("it ran on column batches");
    assertThat(tables.queryOutput("id, n"))
        .isNotEmpty()
        .isEqualTo(
            Oracle.queryRows(
                "SELECT id, n FROM read_parquet('%s') a JOIN read_parquet('%s') b ON a.k = b.k AND x >= lo AND x < hi"
                    .formatted(tables.resolve("a"), tables.resolve("b"))));
  }
}
