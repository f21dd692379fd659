package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Faults;
import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestSpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jsoup.Jsoup;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Behaviour that is specific to the Comet engine. */
@EnabledIfSystemProperty(
    named = TestSpark.COMET_PROPERTY,
    matches = "true",
    disabledReason = "CometIT runs this in a JVM that has Comet")
class CometTest {
  private static final String FACTS =
      "facts: {type: read-parquet, path: '${pipeline.dir}/facts'}\n";

  private Job job;

  @BeforeEach
  void createJobWithInputs(@TempDir Path directory) throws IOException {
    job = new Job(directory);
    Files.createDirectory(job.resolve("facts"));
    for (int file = 0; file < 4; file++) {
      Oracle.writeParquet(
          "SELECT range AS id, if(range %% 10 < 8, 1, range %% 20000) AS a, md5(range::VARCHAR) AS note FROM range(%d, %d)"
              .formatted(75_000 * file, 75_000 * (file + 1)),
          job.resolve("facts/" + file + ".parquet"));
    }
    Oracle.writeParquet(
        "SELECT range AS a, range * 2 AS x FROM range(20000)", job.resolve("alphas.parquet"));
  }

  private static List<String> listOperators(RunOutcome run) {
    return run.report().at("/queries/0/finalPlan").findValuesAsText("name");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT a, max(id) AS id FROM facts GROUP BY a",
        "SELECT /*+ REPARTITION(3) */ a, id + 1 AS id, upper(note) AS note FROM facts"
      })
  void verifiesSinkWithoutJoinAndRejectsChangedValue(String query) {
    String stages = FACTS + "result: {type: sql, query: '" + query + "'}";

    RunOutcome faultyRun =
        Faults.runWith(
            Faults.changeSamplerInput("id", "if(id % 3 = 0, -id, id)"),
            () -> job.runStages(stages));
    assertThat(faultyRun.exitCode()).as(faultyRun.err()).isEqualTo(3);
    assertThat(faultyRun.err()).contains("sink 'publish': verification failed");
    assertThat(job.resolve("out")).doesNotExist();

    RunOutcome correctRun = job.runStages(stages).assertSucceeded();
    assertThat(correctRun.report().at("/sinks/0/verification/status").asText()).isEqualTo("passed");
    assertThat(listOperators(correctRun)).anyMatch(name -> name.startsWith("CometNativeScan"));
    assertThat(job.readOutput())
        .isEqualTo(
            Oracle.queryRows(
                "WITH facts AS (FROM " + Oracle.scanParquet(job.resolve("facts")) + ") " + query));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, exp(id / 1e5) AS e, ln(id + 0.3e0) AS l, pow(id, 0.3) AS p, tan(id) AS t FROM"
            + " facts",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40) SELECT i,"
            + " count(*) AS c FROM n JOIN facts ON i = a GROUP BY i"
      })
  void passesVerificationForCorrectResults(String query) {
    assertThat(
            job.runStages(FACTS + "result: {type: sql, query: '" + query + "'}")
                .assertSucceeded()
                .report()
                .at("/sinks/0/verification/status")
                .asText())
        .isEqualTo("passed");
  }

  @Test
  void reportsNotVerifiedWhenNondeterministicColumnDiffers() {
    RunOutcome run =
        Faults.runWith(
            Faults.changeSamplerInput("mean", "mean + 1"),
            () ->
                job.runStages(
                    FACTS
                        + "result: {type: sql, query: 'SELECT a, round(avg(id), 2) AS mean FROM"
                        + " facts GROUP BY a'}"));

    assertThat(run.assertSucceeded().out())
        .contains("sink 'publish' is NOT VERIFIED", "columns: mean");
  }

  private RunOutcome runJoin(String options, String... arguments) {
    return job.runStages(
            FACTS
                + "alphas: {type: read-parquet, path: '${pipeline.dir}/alphas.parquet'}\n"
                + "result: {type: join, left: facts, right: alphas, keys: a, "
                + options
                + "}",
            arguments)
        .assertVerified();
  }

  @Test
  void isolatesHotKeyToKeepJoinNative() {
    RunOutcome run = runJoin("broadcast-threshold: 1KB");

    assertThat(run.getJoinText("result", "/skew/reason")).contains("native engine");
    assertThat(run.getJoinLong("result", "/tasks/totalRows")).isEqualTo(300_000);
    assertThat(listOperators(run))
        .filteredOn(name -> name.contains("Join"))
        .hasSize(2)
        .allMatch(name -> name.startsWith("Comet"));
    assertThat(run.report().at("/sinks/0/verification/status").asText()).isEqualTo("passed");
  }

  @Test
  void reportsReasonForJvmFallback() throws IOException {
    RunOutcome run =
        runJoin(
            "strategy: sort-merge, skew: {mode: off}",
            "--no-hide-keys",
            "--conf=spark.comet.exec.sortMergeJoin.enabled=false");

    assertThat(run.report().get("engine").asText()).isEqualTo("comet");
    assertThat(Jsoup.parse(job.resolve("report/report.html")).select("#engine tr").eachText())
        .anyMatch(row ->
            row.contains("SortMergeJoin") && row.contains("spark.comet.exec.sortMergeJoin.enabled"))
        .anyMatch(row -> row.contains("verification samples"));
    assertThat(
            runJoin("strategy: sort-merge", "--no-hide-keys")
                .report()
                .findValuesAsText("notNative"))
        .anyMatch(reason -> reason.contains("AQE split"));
  }

  @Test
  void engineOptionDisablesComet() {
    assertThat(listOperators(runJoin("how: left", "--engine=spark")))
        .isNotEmpty()
        .noneMatch(name -> name.startsWith("Comet"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          true  | true, false
          true  | -128Y, 127Y
          true  | -32768S, 32767S
          true  | -2147483648, 2147483647
          true  | -9223372036854775808L, 9223372036854775807L
          true  | float('NaN'), float('-0.0'), float('-Infinity'), 1.4E-45F
          true  | double('NaN'), double('-0.0'), double('Infinity'), 4.9E-324D
          true  | -999999.99, 0.01
          true  | 999999999999999.999, -0.001
          true  | -9999999999999999999999999999.9999999999, 0.0000000001
          true  | '', 'ä😀', chr(0), repeat('long', 9000)
          true  | X'', X'00FF'
          true  | DATE '0001-01-01', DATE '1582-10-10', DATE '9999-12-31'
          false | TIMESTAMP '1500-01-01 00:00:00.000001', TIMESTAMP '2025-03-30 02:30:00'
          false | array(1, NULL), array()
          """)
  void usesNativeWriterOnlyForTypesThatRoundTrip(boolean expectsNativeWriter, String values) {
    String query =
        "SELECT id, get(array(%s), int(id %% 5)) AS v FROM range(0, 3000, 1, 2)".formatted(values);
    job.run(
            "stages:\n  made: {type: sql, query: \""
                + query
                + "\"}\n  first: {type: write-parquet, input: made, path: '${pipeline.dir}/in'}",
            "--engine=spark")
        .assertSucceeded();

    RunOutcome run =
        job.runStages(
                "result: {type: read-parquet, path: '${pipeline.dir}/in'}",
                "--no-verify",
                "--conf=spark.comet.scan.unsignedSmallIntSafetyCheck=false")
            .assertSucceeded();

    assertThat(listOperators(run).contains("CometWriteFiles"))
        .as(listOperators(run).toString())
        .isEqualTo(expectsNativeWriter);
    assertThat(run.report().at("/sinks/0/rows").asLong()).isEqualTo(3000);
    SparkSession sessionWithoutComet = TestSpark.SESSION.newSession();
    sessionWithoutComet.conf().set("spark.comet.enabled", false);
    Function<String, Dataset<Row>> readWithHashes =
        name ->
            sessionWithoutComet
                .read()
                .parquet(job.resolve(name).toString())
                .selectExpr("id", "typeof(v)", "string(v)", "xxhash64(v)");
    assertThat(readWithHashes.apply("out").collectAsList())
        .containsExactlyInAnyOrderElementsOf(readWithHashes.apply("in").collectAsList());
    String selectAsText = "SELECT id, typeof(v), v::VARCHAR FROM ";
    assertThat(Oracle.queryRows(selectAsText + Oracle.scanParquet(job.resolve("out"))))
        .hasSize(3000)
        .isEqualTo(Oracle.queryRows(selectAsText + Oracle.scanParquet(job.resolve("in"))));
  }
}
