package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs directories of pipelines through the command line. */
class ProjectTest {
  private static final List<String> NAMES =
      List.of("ingest", "clean", "dimension", "facts", "mart");

  @TempDir Path directory;
  private Path project;

  @BeforeEach
  void copyExample() throws IOException {
    project = directory.resolve("warehouse");
    FileUtils.copyDirectory(
        Shell.HOME.resolve("pipelines/examples/warehouse").toFile(), project.toFile());
  }

  private RunOutcome run(String... arguments) {
    return new Job(directory)
        .run(
            project,
            Stream.concat(
                    Stream.of(
                        "-p",
                        "lake=" + directory.resolve("lake"),
                        "--history",
                        directory.resolve("history").toString()),
                    Stream.of(arguments))
                .toArray(String[]::new));
  }

  private RunOutcome runCommand(String command) {
    return new Job(directory)
        .runCommand(command, project, "-p", "lake=" + directory.resolve("lake"));
  }

  private static List<String> listPipelines(RunOutcome run, String status) {
    return run.report()
        .get("pipelines")
        .valueStream()
        .filter(pipeline -> pipeline.get("status").asText().equals(status))
        .map(pipeline -> pipeline.get("pipeline").asText())
        .toList();
  }

  private void edit(String file, String text, String replacement) throws IOException {
    assertThat(project.resolve(file)).content().contains(text);
    Files.writeString(
        project.resolve(file), Files.readString(project.resolve(file)).replace(text, replacement));
  }

  private List<String> readRevenue() {
    return Oracle.queryRows(
        "SELECT tier, revenue FROM " + Oracle.scanParquet(directory.resolve("lake/revenue")));
  }

  @Test
  void runsInDependencyOrderAndThenOnlyWhatChanged() throws IOException {
    assertThat(listPipelines(run().assertSucceeded(), "succeeded")).isEqualTo(NAMES);
    assertThat(readRevenue()).containsExactly("basic|195.5", "gold|45", "silver|12");
    assertThat(directory.resolve("report/report.html"))
        .content()
        .contains("<svg", "href=\"./facts/report.html\"");
    assertThat(directory.resolve("report/facts/report.json"))
        .content()
        .contains("\"executed\" : \"range\"");

    assertThat(listPipelines(run("--skip-unchanged").assertSucceeded(), "skipped"))
        .isEqualTo(NAMES);

    edit("data/customer-changes.csv", "silver", "bronze");
    assertThat(listPipelines(run("--skip-unchanged"), "succeeded"))
        .containsExactly("dimension", "facts", "mart");

    edit("sql/daily.sql", "sum(amount)", "2 * sum(amount)");
    assertThat(listPipelines(run("--skip-unchanged"), "succeeded")).containsExactly("mart");
    assertThat(readRevenue()).containsExactly("basic|391", "bronze|24", "gold|90");

    FileUtils.deleteDirectory(directory.resolve("lake/sales").toFile());
    assertThat(listPipelines(run("--skip-unchanged"), "succeeded"))
        .containsExactly("facts", "mart");
  }

  @Test
  void failureBlocksOnlyDownstream() throws IOException {
    Files.delete(project.resolve("data/orders.csv"));

    RunOutcome run = run();

    assertThat(run.exitCode()).isEqualTo(1);
    assertThat(listPipelines(run, "failed")).containsExactly("ingest");
    assertThat(listPipelines(run, "blocked")).containsExactly("clean", "facts", "mart");
    assertThat(listPipelines(run, "succeeded")).containsExactly("dimension");
    assertThat(run.out()).contains("project warehouse failed", "pipeline mart: blocked");
  }

  @Test
  void selectsUpstreamAndDownstream() {
    assertThat(listPipelines(run("--select", "+clean").assertSucceeded(), "succeeded"))
        .containsExactly("ingest", "clean");
    assertThat(listPipelines(run("--select", "dimension+").assertSucceeded(), "succeeded"))
        .containsExactly("dimension", "facts", "mart");
    assertThat(run("--select", "fact").err())
        .contains("the project has no pipeline 'fact'", "facts");
  }

  @Test
  void locatesCycleAndAcceptsItWithReadPrevious() throws IOException {
    edit(
        "ingest.yaml",
        "  raw:",
        "  last: {type: read-parquet, path: \"${lake}/rev*/part-*\"}\n  raw:");

    RunOutcome run = run();

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.err())
        .containsPattern(
            "\\w+\\.yaml:\\d+:\\d+: pipelines form a cycle: clean -> facts -> mart -> ingest ->"
                + " clean");
    edit("ingest.yaml", "part-*\"}", "part-*\", read-previous: true}");
    assertThat(run().err()).doesNotContain("cycle").contains("no file matches");
  }

  @Test
  void validatesColumnsOfOutputsThatDoNotExist() throws IOException {
    assertThat(runCommand("validate").assertSucceeded().out()).contains("is valid");
    assertThat(runCommand("explain").assertSucceeded().out())
        .contains(
            "pipeline facts, after clean, dimension",
            "cannot be planned until its upstream has run");

    edit("facts.yaml", "tier, amount]", "tier, amount AS total]");
    RunOutcome run = runCommand("validate");

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.err()).contains("daily.sql:1:1", "amount");
    assertThat(directory.resolve("lake")).doesNotExist();
  }

  @Test
  void keepsSessionSettingsApartAndRejectsConflictingOthers() throws IOException {
    edit(
        "ingest.yaml",
        "stages:",
        "spark: {spark.sql.session.timeZone: Asia/Tokyo, spark.task.maxFailures: 2}\nstages:");
    edit("clean.yaml", "stages:", "spark: {spark.sql.session.timeZone: UTC}\nstages:");
    run("--select", "+clean").assertSucceeded();

    edit("clean.yaml", "UTC}", "UTC, spark.task.maxFailures: 3}");

    assertThat(run().err())
        .contains("clean.yaml:2", "spark.task.maxFailures has another value at", "ingest.yaml:2");
  }

  @Test
  void runsPipelineThatRewritesTargetAfterItsOtherWriters() throws IOException {
    Files.writeString(project.resolve("sql/schema.yml"), "version: 2\nmodels:\n  - name: daily\n");
    Files.writeString(
        project.resolve("adjust.yaml"),
        """
        params: {lake: }
        stages:
          revenue: {type: read-parquet, path: "${lake}/revenue"}
          doubled: {type: sql, query: "SELECT tier, 2 * revenue AS revenue FROM revenue"}
          out: {type: write-parquet, input: doubled, path: "${lake}/revenue"}
        """);

    assertThat(listPipelines(run().assertSucceeded(), "succeeded")).endsWith("mart", "adjust");
    assertThat(readRevenue()).containsExactly("basic|391", "gold|90", "silver|24");
  }

  @Test
  void rejectsParameterThatNoPipelineDeclares() {
    assertThat(run("-p", "date=1").err()).contains("no pipeline has the parameter 'date'", "data");
  }

  @Test
  void failureOfPreviousReaderBlocksWriter() throws IOException {
    Files.writeString(
        project.resolve("archive.yaml"),
        """
        stages:
          old: {type: read-parquet, path: '%1$s/lake/revenue', read-previous: true}
          copy: {type: write-parquet, input: old, path: '%1$s/archive'}
        """
            .formatted(directory));

    RunOutcome run = run("--select", "archive", "--select", "mart");

    assertThat(listPipelines(run, "failed")).containsExactly("archive");
    assertThat(listPipelines(run, "blocked")).containsExactly("mart");
  }
}
