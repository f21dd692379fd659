package dev.mortise.connectors.publish;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.connectors.file.AbstractFileStageTest;
import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestStages;
import org.junit.jupiter.api.Test;

/** A sink that overwrites its own input. */
class FilesReadTest extends AbstractFileStageTest {
  @Test
  void keepsPartitionThatIsReadButNotWritten() {
    writeRows(
            "SELECT id, int(id) AS day FROM range(1, 3)", "type: write-parquet, partition-by: day")
        .assertSucceeded();
    String pipeline =
        """
        stages:
          old: {type: read-parquet, path: '${pipeline.dir}/out'}
          next: {type: sql, query: "SELECT id, 3 AS day FROM old WHERE day = 2"}
          publish: {type: write-parquet, input: next, path: '${pipeline.dir}/out', partition-by: day%s}
        """;

    RunOutcome rejected = job.run(pipeline.formatted(""));
    assertThat(rejected.exitCode()).isEqualTo(3);
    assertThat(rejected.err()).contains("day=2", "'partitions'", "overwrite-all");
    assertThat(job.readOutput()).containsExactly("1|1", "2|2");

    job.run(pipeline.formatted(", partitions: [{day: 3}]")).assertSucceeded();
    assertThat(job.readOutput()).containsExactly("1|1", "2|2", "2|3");
  }

  @Test
  void rejectsOverwriteOfInputAfterConcurrentAddition() {
    writeRows("SELECT 1 AS id", "type: write-parquet").assertSucceeded();
    TestStages.RunAction.ACTION.set(
        () -> Oracle.writeParquet("SELECT 2 AS id", job.resolve("out/part-00009-other.parquet")));

    RunOutcome run =
        job.runStages(
            "result: {type: read-parquet, path: '${pipeline.dir}/out'}\n"
                + "between: {type: run-action, input: result}");

    assertThat(run.err()).contains("conflict");
    assertThat(job.readOutput()).containsExactly("1", "2");
  }
}
