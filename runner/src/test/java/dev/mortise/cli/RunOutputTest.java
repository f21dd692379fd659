package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.RunOutcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the run command prints and reports about the data. */
class RunOutputTest {
  private Job job;

  @BeforeEach
  void createJob(@TempDir Path directory) {
    job = new Job(directory);
  }

  @Test
  void printsRecordCountsAndNotes() throws IOException {
    Files.writeString(job.resolve("in.csv"), "id,name\n1,=a\n2,b\nx,c\n");

    RunOutcome run =
        job.run(
                """
                stages:
                  partner: {type: read-csv, path: '${pipeline.dir}/in.csv', schema: id INT, quarantine: {max-count: 1}}
                  publish: {type: write-csv, input: partner, path: '${pipeline.dir}/sheet.csv', single-file: true}
                  rejects: {type: write-json, input: partner.rejected, path: '${pipeline.dir}/rejects'}
                """)
            .assertSucceeded();

    assertThat(run.out())
        .contains(
            "source partner: 3 read, 2 accepted, 1 rejected, 0 skipped",
            "2 rows published",
            "1 values that a spreadsheet would run");
  }

  @Test
  void doesNotRedactValueOfColumnNamedToken() {
    RunOutcome run =
        job.runStages(
            """
            rows: {type: sql, query: "SELECT 'invalid' AS token"}
            renamed: {type: rename, input: rows, columns: {token: id}}
            result: {type: select, input: renamed, columns: ["raise_error(id) IS NULL AS x"]}
            """);

    assertThat(run.err()).contains("invalid").doesNotContain("***");
  }

  @Test
  void hidesHotKeysByDefault() {
    String stages =
        """
        visits: {type: sql, query: "SELECT id, concat(if(id % 2 = 0, 'hot', string(id)), '@', 'example.com') AS email FROM range(4000)"}
        users: {type: sql, query: "SELECT DISTINCT email FROM visits"}
        result: {type: join, left: visits, right: users, keys: email}
        """;

    RunOutcome hidden = job.runStages(stages).assertVerified();
    assertThat(hidden.report() + hidden.out() + hidden.err()).doesNotContain("example.com");
    assertThat(job.resolve("report/report.html")).content().doesNotContain("example.com");
    assertThat(job.runStages(stages, "--no-hide-keys").report().toString())
        .contains("hot@example.com");
  }
}
