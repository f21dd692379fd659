package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The behaviour of transforms that depends on YAML binding or on a whole run. */
class TransformPipelineTest {
  private static final String INPUT_QUERY =
      """
      FROM (VALUES (1, 'a', 10, '007'), (2, 'a', 30, '8'), (3, 'b', 30, NULL), (4, 'b', 30, '9'), (5, NULL, NULL, '1'), (6, NULL, 5, '2')) t(id, k, n, code)\
      """;

  private Job job;

  @BeforeEach
  void createJob(@TempDir Path directory) {
    job = new Job(directory);
    Oracle.writeParquet(INPUT_QUERY, job.resolve("t.parquet"));
  }

  private RunOutcome runStages(String stages) {
    return job.runStages("t: {type: read-parquet, path: '${pipeline.dir}/t.parquet'}\n" + stages);
  }

  @Test
  void bindsUnquotedScalarWithLeadingZeroAsString() {
    runStages(
            """
            swapped: {type: rename, input: t, columns: {id: n, n: id}}
            sorted: {type: sort, input: swapped, by: [id desc, n]}
            top: {type: limit, input: sorted, rows: 2}
            more: {type: values, rows: [{k: z, id: 9, note: 007}]}
            result: {type: union, inputs: [top, more], fill-missing: true}
            """)
        .assertSucceeded();
    assertThat(job.readOutput())
        .containsExactly("2|a|30|8|NULL", "3|b|30|NULL|NULL", "NULL|z|9|NULL|007");
  }

  @Test
  void bindsNestedValuesAndDefaultOptions() {
    runStages(
            """
            nested:
              type: values
              schema: day DATE
              rows:
                - {id: 1, day: 2025-03-24, items: [{sku: A, size: {w: 1.5}}, {sku: B}]}
                - {id: 2, items: []}
            lines: {type: explode, input: nested, column: items, as: item, position: line}
            result: {type: flatten, input: lines}
            """)
        .assertSucceeded();
    assertThat(
            Oracle.queryRows(
                "SELECT id, day, line, item_sku, item_size_w FROM "
                    + Oracle.scanParquet(job.resolve("out"))))
        .containsExactly("1|2025-03-24|1|A|1.5", "1|2025-03-24|2|B|NULL", "2|NULL|NULL|NULL|NULL");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {type: values, rows: [{v: 9007199254740993}], schema: v DOUBLE}       | 1 | does not fit DOUBLE
          {type: drop, input: t, columns: kode}                                 | 2 | no column 'kode'; did you mean 'code'?
          {type: check, input: t, rules: [{not-null: k, on-fail: quarantine}]}  | 2 | no stage reads 'result.rejected'
          {type: check, input: t, rules: [{name: rule, not-null: [k, code]}]}   | 3 | rule: 3 of 6 rows fail
          """)
  void reportsFailureWithoutStackTraceAndPublishesNothing(
      String stage, int expectedExitCode, String expectedMessage) {
    RunOutcome run = runStages("result: " + stage);

    assertThat(run.exitCode()).as(run.err()).isEqualTo(expectedExitCode);
    assertThat(run.err()).contains(expectedMessage).doesNotContain("\tat ");
    assertThat(job.resolve("out")).doesNotExist();
  }

  @Test
  void castsLargeNumbersAndFailsNanInRange() {
    RunOutcome run =
        runStages(
            """
            text: {type: sql, query: "SELECT explode(array('NaN', 'Infinity', '100000000000000000000000', '1.5e300', '0.1')) AS v"}
            numbers: {type: cast, input: text, columns: v DOUBLE}
            result: {type: check, input: numbers, rules: [{name: rule, range: {column: v, min: 0}}]}
            """);

    assertThat(run.err()).contains("rule: 1 of 5 rows fail");
  }

  @Test
  void writesQuarantinedRowsAndReportsWarningsAndCounts() {
    RunOutcome run =
        runStages(
                """
                known: {type: values, rows: [{name: a}, {name: a}]}
                result:
                  type: check
                  input: t
                  rules:
                    - {name: rule, on-fail: quarantine, references: {stage: known, keys: {k: name}}}
                    - {name: noted, on-fail: warn, references: {stage: known, keys: {k: name}}}
                    - {name: tolerated, max-count: 4, accepted: {column: code, values: [007, 8]}}
                rejects: {type: write-parquet, input: result.rejected, path: '${pipeline.dir}/rejects'}
                """)
            .assertSucceeded();

    assertThat(run.out()).contains("WARNING, noted");
    assertThat(run.report().at("/counts/result/tolerated").asInt()).isEqualTo(3);
    assertThat(Oracle.queryRows("FROM " + Oracle.scanParquet(job.resolve("rejects"))))
        .isEqualTo(Oracle.queryRows("SELECT *, 'rule' " + INPUT_QUERY + " WHERE k <> 'a'"));
    assertThat(job.readOutput())
        .isEqualTo(Oracle.queryRows(INPUT_QUERY + " WHERE (k <> 'a') IS NOT TRUE"));
  }

  @Test
  void executesAndVerifiesJoinUnderCheckOnce() {
    RunOutcome run =
        runStages(
                """
                joined: {type: join, left: t, right: t, keys: id, right-prefix: r_}
                result: {type: check, input: joined, rules: [{unique: id}]}
                copy: {type: write-parquet, input: result, path: '${pipeline.dir}/copy'}
                """)
            .assertVerified();
    assertThat(run.listJoins()).hasSize(1);
  }
}
