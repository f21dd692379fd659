package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.RunOutcome;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RunCommandTest {
  private Job job;

  @BeforeEach
  void createJob(@TempDir Path directory) {
    job = new Job(directory);
  }

  @Test
  void bindsParametersAsSqlLiterals() {
    String sqlFragment = "x' OR 1=1 -- ${env:HOME}";
    job.run(
            """
            params: {name: , least: 007}
            stages:
              names: {type: sql, query: "WITH t AS (SELECT :name AS name, :least AS least) FROM t UNION ALL SELECT 'y', '8'"}
              named: {type: filter, input: names, condition: "name = :name AND name IN (SELECT name FROM NAMES WHERE least = :least)"}
              publish: {type: write-parquet, input: named, path: '${pipeline.dir}/out'}
            """,
            "-p",
            "name=" + sqlFragment)
        .assertSucceeded();

    assertThat(job.readOutput()).containsExactly(sqlFragment + "|007");
  }

  @Test
  void reportsEachUnknownColumnWithItsLocation() {
    RunOutcome run =
        job.run(
            """
            stages:
              numbers: {type: sql, query: "SELECT id AS amount, id AS user_id FROM range(3)"}
              picked:
                type: select
                input: numbers
                columns:
                  - amont
                  - user_id
                  - usr_id + 1 AS next
              joined: {type: join, left: numbers, right: numbers, keys: userid, right-prefix: r_}
              queried:
                type: sql
                query: SELECT total FROM numbers
              one: {type: write-csv, input: picked, path: '${pipeline.dir}/one'}
              two: {type: write-csv, input: numbers, path: '${pipeline.dir}/two', partition-by: amout}
            """);

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.err().replace(job.resolve("job.yaml").toString(), "").lines())
        .satisfiesExactly(
            line ->
                assertThat(line)
                    .startsWith(":7:9: select 'picked'")
                    .contains("`amont`", "`amount`"),
            line -> assertThat(line).startsWith(":9:9: select 'picked'").contains("`usr_id`"),
            line ->
                assertThat(line)
                    .startsWith(":10:61: join 'joined'")
                    .contains("did you mean 'user_id'?"),
            line -> assertThat(line).startsWith(":13:12: sql 'queried'").contains("`total`"),
            line ->
                assertThat(line)
                    .startsWith(":15:85: write-csv 'two'")
                    .contains("did you mean 'amount'?"));
    assertThat(run.report().get("status").asText()).isEqualTo("failed");
  }

  @Test
  void reportsSinkFailureInOneLineAndPublishesNothing() {
    RunOutcome run =
        job.run(
            """
            stages:
              fine: {type: sql, query: "SELECT 1 AS n"}
              broken: {type: sql, query: "SELECT int(concat('x', id)) AS n FROM range(1)"}
              one: {type: write-parquet, input: fine, path: '${pipeline.dir}/one'}
              two: {type: write-parquet, input: broken, path: '${pipeline.dir}/two'}
            """);

    assertThat(run.exitCode()).isEqualTo(1);
    assertThat(run.err().lines())
        .filteredOn(line -> !line.startsWith("writing '"))
        .singleElement()
        .asString()
        .contains("job.yaml:3:30: sql 'broken' failed:")
        .contains("'x0'");
    assertThat(job.resolve("").toFile().list())
        .containsExactlyInAnyOrder("job.yaml", "report", ".one.mortise");
  }

  @Test
  void resolvesNamedOutputOfPluginStage() {
    job.runStages(
            """
            result: {type: select, input: parts.odd, columns: id}
            parts: {type: split-by-parity, input: numbers}
            numbers: {type: sql, query: "FROM range(5)"}
            """)
        .assertSucceeded();

    assertThat(job.readOutput()).containsExactly("1", "3");
  }

  @Test
  void writesReportForInvalidYaml() {
    RunOutcome run = job.run("stages: [");

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.report().get("error").asText()).contains("job.yaml:1:10: not valid YAML");
  }

  @Test
  void rejectsContinuousAppendOfWholeInput() {
    RunOutcome run =
        job.run(
            """
            stages:
              rows: {type: sql, query: "SELECT 1 AS n"}
              out: {type: write-parquet, input: rows, path: '${pipeline.dir}/out', mode: append}
            """,
            "--every=1s");

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.err()).contains("each batch would append every row again");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--every=1s | type: filter, condition: n > 0 | from no incremental input",
        "--full-refresh | type: watermark, column: n, state: state | delete the 'state' directory"
      })
  void rejectsRunThatWouldSendEveryRowToKafkaAgain(
      String flag, String stage, String expectedAdvice) {
    RunOutcome run =
        job.run(
            """
            stages:
              rows: {type: sql, query: "SELECT 1 AS n"}
              fresh: {input: rows, %s}
              out: {type: write-kafka, input: fresh, bootstrap-servers: '127.0.0.1:1', topic: rows}
            """
                .formatted(stage.replace("state: state", "state: '${pipeline.dir}/state'")),
            flag);

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.err())
        .contains("write-kafka 'out'", "would append every row again", expectedAdvice);
  }
}
