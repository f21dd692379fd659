package dev.mortise.cli;

import static dev.mortise.fixtures.JobDirectory.toPipelineWithSink;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.fixtures.Faults;
import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestSpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Join behavior that depends on YAML locations, the summary, or a real connector. */
class JoinEndToEndTest {
  private static final String TABLES =
      """
      facts: {type: sql, query: "SELECT id, md5(string(id)) AS payload, if(id % 2 = 0, 1, pmod(xxhash64(id), 20000)) AS a FROM range(0, 170000, 1, 6)"}
      alphas: {type: sql, query: "SELECT id AS a, id * 2 AS x FROM range(20000)"}
      """;
  private static final String TEN_PARTITIONS = "--conf=spark.sql.shuffle.partitions=10";

  private Job job;

  @BeforeEach
  void createJob(@TempDir Path directory) {
    job = new Job(directory);
  }

  private RunOutcome runLeftJoin(int rowCount, String verifyOptions) {
    return job.runStages(
        """
        facts:
          type: sql
          query: |
            SELECT id, md5(string(id)) AS note,
                   CASE WHEN id %% 10 = 9 THEN NULL WHEN id %% 10 < 5 THEN 1 ELSE pmod(xxhash64(id), 3000) END AS a
            FROM range(0, %d, 1, 4)
        alphas: {type: sql, query: "SELECT id AS a, id * 2 AS x FROM range(3000)"}
        result:
          type: join
          how: left
          left: facts
          right: alphas
          keys: a
          strategy: sort-merge
          skew: {mode: split, threshold: 1KB, piece-size: 16KB}
          verify: {%s}
        """
            .formatted(rowCount, verifyOptions),
        "--conf=spark.sql.shuffle.partitions=16");
  }

  @Test
  void keepsStagedFilesAndPreviousOutputWhenVerificationFails() throws IOException {
    runLeftJoin(5_000, "").assertVerified();
    List<String> previousRows = job.readOutput();

    RunOutcome run =
        Faults.runWith(
            Faults.changeColumn("a", "x", "if(id = 15, x + 1, x)"), () -> runLeftJoin(6_000, ""));

    assertThat(run.exitCode()).isEqualTo(3);
    assertThat(run.err())
        .contains("0 missing, 0 extra and 1 changed rows (columns: x)", "nothing was published");
    assertThat(job.readOutput()).isEqualTo(previousRows).hasSize(5_000);
    Path file = Path.of(run.getJoinText("result", "/verification/differences/file"));
    JsonNode difference = new ObjectMapper().readTree(Files.readString(file));
    assertThat(difference.at("/actual/id").asLong()).isEqualTo(15);
    assertThat(difference.at("/actual/x").asLong())
        .isEqualTo(difference.at("/expected/x").asLong() + 1);
    assertThat(run.err() + run.out()).doesNotContain(difference.at("/actual/note").asText());
    assertThat(Oracle.queryRows("FROM " + Oracle.scanParquet(file.resolveSibling("staged"))))
        .hasSize(6_000);
  }

  @Test
  void printsMismatchInSummaryInWarnMode() {
    RunOutcome run =
        Faults.runWith(
            Faults.repeatRows("a", "if(id = 15, 0, 1)"),
            () ->
                runLeftJoin(
                    1_000, "mode: warn, ranges: all, seed: 7, budget: 5m, keys: [1, 2..3]"));

    assertThat(run.assertSucceeded().out()).contains("NOT VERIFIED", "1 missing");
    assertThat(job.readOutput()).hasSize(999);
  }

  @Test
  void reportsLineOfLossyKeyComparison() {
    RunOutcome run =
        job.runStages(
            """
            a: {type: sql, query: "FROM VALUES (90000000000000000001), (90000000000000000002) AS t(id)"}
            b: {type: select, input: a, columns: string(id) AS id}
            result: {type: join, left: a, right: b, keys: id}
            """);

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.err()).contains("job.yaml:4:", "CAST(id AS DECIMAL(20,0)) AS id on 'b'");
  }

  @Test
  void measuresCompressedJsonBeforeBroadcast() throws IOException {
    Path json = job.resolve("users.json.gz");
    Oracle.queryRows(
        "COPY (SELECT range AS a, repeat('x', 1000) AS text FROM range(5000)) TO '%s' (FORMAT json, COMPRESSION gzip)"
            .formatted(json));
    assertThat(Files.size(json) * 50).isLessThan(5_000_000);

    RunOutcome run =
        job.runStages(
                TABLES
                    + """
                    users: {type: read-json, path: '${pipeline.dir}/users.json.gz'}
                    result: {type: join, how: left, left: facts, right: users, keys: a, broadcast-threshold: 1MB}
                    """)
            .assertVerified();

    assertThat(run.getJoinText("result", "/executed")).isEqualTo("sort-merge");
    assertThat(run.getJoinText("result", "/reason")).contains("measured at 5");
  }

  /**
   * Asserts that the only advice with {@code cause} is printed and points at {@code expectedYaml}.
   * Returns the change that it recommends.
   */
  private static String assertAdvice(
      RunOutcome run, String cause, String expectedFinding, String expectedYaml)
      throws IOException {
    JsonNode advice = run.getOnlyAdvice(cause);
    String location = advice.get("location").asText();
    assertThat(advice.get("finding").asText()).contains(expectedFinding);
    assertThat(run.out()).contains("advice: " + location);
    String[] parts = location.split(":", -1);
    String line = Files.readAllLines(Path.of(parts[0])).get(Integer.parseInt(parts[1]) - 1);
    assertThat(line.substring(Integer.parseInt(parts[2]) - 1)).startsWith(expectedYaml);
    return advice.get("change").asText();
  }

  private RunOutcome runWithSparkSetting(String setting, String stages) {
    return job.run(
        "spark:\n  " + setting + "\n" + toPipelineWithSink(TABLES + stages), "--no-verify");
  }

  @Test
  void recommendsValidYamlForBucketedTable() throws IOException {
    TestSpark.SESSION
        .sql("SELECT id, if(id % 2 = 0, 1, id % 20000) AS a FROM range(0, 170000, 1, 1)")
        .write()
        .bucketBy(10, "a")
        .option("path", job.resolve("bucketed").toString())
        .saveAsTable("bucketed_facts");
    Function<String, RunOutcome> runWithSkewOptions =
        skew ->
            job.runStages(
                TABLES
                    + """
                    bucketed: {type: read-table, table: bucketed_facts}
                    result: {type: join, left: bucketed, right: alphas, keys: a, strategy: sort-merge, %s}
                    """
                        .formatted(skew),
                TEN_PARTITIONS,
                "--no-verify");

    String change =
        assertAdvice(
            runWithSkewOptions.apply("skew: {mode: split}"), "straggler", "buckets", "split");

    assertThat(change).contains("isolate");
    assertThat(runWithSkewOptions.apply(change.replaceFirst("^set ", "")).listAdvice("straggler"))
        .isEmpty();
  }

  @Test
  void locatesAdviceAtStageName() throws IOException {
    RunOutcome run =
        job.runStages(
            TABLES
                + """
                repartitioned: {type: repartition, input: facts, by: a, partitions: 10}
                result: {type: join, left: repartitioned, right: alphas, keys: a, strategy: sort-merge, skew: {mode: split}}
                """,
            TEN_PARTITIONS,
            "--no-verify");

    assertAdvice(run, "straggler", "the pipeline requested", "repartitioned:");
  }

  @Test
  void locatesAdviceAtSparkSetting() throws IOException {
    RunOutcome run =
        runWithSparkSetting(
            "spark.sql.adaptive.skewJoin.enabled: false",
            "result: {type: sql, query: 'SELECT /*+ MERGE(alphas) */ * FROM facts JOIN alphas USING"
                + " (a)'}");

    assertAdvice(run, "straggler", "is disabled", "spark.sql.adaptive.skewJoin.enabled");
  }

  @Test
  void reportsSlowScanOfUnsplittableFile() throws IOException {
    Oracle.queryRows(
        "COPY (SELECT range AS id FROM range(100000)) TO '" + job.resolve("in.csv.gz") + "'");

    RunOutcome run =
        runWithSparkSetting(
            "spark.mortise.slowTaskSeconds: 0",
            "result: {type: read-csv, path: '${pipeline.dir}/in.csv.gz'}");

    assertThat(
            assertAdvice(
                run, "slow-scan", "100,000 of its 100,000 rows", "'${pipeline.dir}/in.csv.gz"))
        .contains("several input files");
  }
}
