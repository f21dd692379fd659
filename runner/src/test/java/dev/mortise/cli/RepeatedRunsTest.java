package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestSpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Backfills, batches and full refreshes neither lose nor repeat rows. */
class RepeatedRunsTest {
  private static final String BACKFILL = "--backfill=day=2025-03-01..2025-03-03";
  private static final String DAILY_INBOX =
      """
      params: {day: {type: date}}
      stages:
        events: {type: read-csv, path: '${pipeline.dir}/inbox/${day}', schema: n INT, state: '${pipeline.dir}/state'}
        rows: {type: sql, query: "SELECT 6 div n AS id, :day AS day FROM events"}
        publish: {type: write-%s, input: rows, path: '${pipeline.dir}/out', mode: overwrite, partition-by: day, partitions: [{day: '${day}'}]}
      """;

  private Job job;

  @BeforeEach
  void createJob(@TempDir Path directory) {
    job = new Job(directory);
  }

  private Path writeFile(String name, String content) throws IOException {
    Files.createDirectories(job.resolve(name).getParent());
    return Files.writeString(job.resolve(name), content).getParent();
  }

  private Path writeProject(String secondSource) throws IOException {
    writeFile(
        "project/first.yaml",
        """
        params: {day: {type: date, default: 2025-01-01}}
        stages:
          rows: {type: sql, query: "SELECT day(:day) AS n"}
          publish: {type: write-parquet, input: rows, path: '${pipeline.dir}/../daily'}
        """);
    return writeFile(
        "project/second.yaml",
        """
        stages:
          rows: {%s}
          publish: {type: write-parquet, input: rows, path: '${pipeline.dir}/../out', mode: append}
        """
            .formatted(secondSource));
  }

  @Test
  void runsDownstreamPipelineForEachDayThoughItLacksParameter() throws IOException {
    job.runCommand(
            "run", writeProject("type: read-parquet, path: '${pipeline.dir}/../daily'"), BACKFILL)
        .assertSucceeded();

    assertThat(job.readOutput()).containsExactly("1", "2", "3");
  }

  @Test
  void rejectsBackfillOfAppendThatIsIndependentOfDay() throws IOException {
    Path project = writeProject("type: sql, query: SELECT ':days' AS n");
    // A shared include declares the parameter also where it is not used.
    Files.writeString(
        project.resolve("second.yaml"),
        "params: {day: {type: date}}\n",
        java.nio.file.StandardOpenOption.APPEND);

    RunOutcome run = job.runCommand("run", project, BACKFILL);

    assertThat(run.err()).contains("'second' does not depend on the day");
    assertThat(job.resolve("daily")).doesNotExist();
  }

  @Test
  void rejectsFullRefreshBeforeFirstPipelineOfProject() throws IOException {
    RunOutcome run =
        job.runCommand(
            "run",
            writeProject(
                "type: read-parquet, path: '${pipeline.dir}/../daily', state:"
                    + " '${pipeline.dir}/../state'"),
            "--full-refresh");

    assertThat(run.err()).contains("would append every row again");
    assertThat(job.resolve("daily")).doesNotExist();
  }

  @Test
  void keepsPublishedDaysOfIncrementalOverwriteInRerun() throws IOException {
    Path pipeline = job.writePipeline(DAILY_INBOX.formatted("parquet"));
    writeFile("inbox/2025-03-01/a.csv", "n\n1\n");
    writeFile("inbox/2025-03-02/b.csv", "n\n2\n");
    writeFile("inbox/2025-03-03/c.csv", "n\n0\n");
    assertThat(job.runCommand("run", pipeline, BACKFILL).exitCode()).isEqualTo(1);
    writeFile("inbox/2025-03-03/c.csv", "n\n3\n");

    job.runCommand("run", pipeline, BACKFILL).assertSucceeded();

    assertThat(job.readOutput()).containsExactly("2|2025-03-03", "3|2025-03-02", "6|2025-03-01");
  }

  @ParameterizedTest
  @ValueSource(strings = {"parquet", "delta"})
  void keepsListedPartitionIfIncrementalInputWasLoadedBefore(String format) throws IOException {
    Path pipeline = job.writePipeline(DAILY_INBOX.formatted(format));
    writeFile("inbox/2025-03-01/a.csv", "n\n1\n");
    job.runCommand("run", pipeline, "-p", "day=2025-03-01").assertSucceeded();

    RunOutcome run = job.runCommand("run", pipeline, "-p", "day=2025-03-01");

    assertThat(run.exitCode()).isEqualTo(3);
    assertThat(run.err()).contains("has no rows, and would delete");
    assertThat(TestSpark.SESSION.read().format(format).load(job.resolve("out").toString()).count())
        .isOne();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "type: union, inputs: [fresh, all]",
        "type: check, input: all, rules: [references: {stage: fresh, keys: n}]",
        "type: join, left: all, right: fresh, keys: n, how: left",
        "type: scd, input: fresh, previous: all, keys: k, changed-at: n"
      })
  void rejectsBatchesThatAppendOldRowsBesideNewOnes(String stage) {
    RunOutcome run =
        job.run(
            """
            stages:
              all: {type: sql, query: "SELECT 1 AS n"}
              fresh: {type: watermark, input: all, column: n, state: '${pipeline.dir}/state'}
              rows: {%s}
              publish: {type: write-parquet, input: rows, path: '${pipeline.dir}/out', mode: append}
            """
                .formatted(stage),
            "--every=1s");

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.err()).contains("each batch would append every row again");
  }
}
