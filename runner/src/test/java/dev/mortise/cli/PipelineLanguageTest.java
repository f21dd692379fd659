package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestStages;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs pipelines with parameters, profiles, secrets, includes and groups. */
class PipelineLanguageTest {
  private static final String SINK =
      "  publish: {type: write-parquet, input: result, path: '${pipeline.dir}/out'}\n";

  private Job job;

  @BeforeEach
  void createJob(@TempDir Path directory) {
    job = new Job(directory);
  }

  @Test
  void bindsTypedParametersWithOffsetsAndProfile() {
    String pipeline =
        """
        params:
          day: {type: date, default: "${today}"}
          minimum: {type: int, default: 9}
          before: ${day - 1mo + 1d | yyyy/MM/dd}
        profiles:
          prod: {params: {minimum: 10}, spark: {spark.sql.session.timeZone: Asia/Tokyo}}
        stages:
          result: {type: sql, query: "SELECT :before AS b, typeof(:day) AS t, :minimum + 1 AS n, current_timezone() AS z, :day = current_date() AS today"}
        """
            + SINK;
    job.run(pipeline, "-p", "day=2024-03-31").assertSucceeded();
    assertThat(job.readOutput()).containsExactly("2024/03/01|date|10|UTC|false");
    job.run(pipeline, "--profile", "prod").assertSucceeded();
    assertThat(job.readOutput()).singleElement().asString().endsWith("|date|11|Asia/Tokyo|true");
  }

  @Test
  void redactsSecretAndReportsUnsetVariable() {
    String pipeline =
        "secrets: {key: {%s}}\n"
            + "spark: {spark.app.token: '${key}'}\n"
            + "stages:\n"
            + "  result: {type: sql, query: \"%s\"}\n"
            + SINK;
    String echo = "SELECT int('" + TestStages.VAULT_PREFIX + "db') AS n";

    RunOutcome failed = job.run(pipeline.formatted("test-vault: db", echo));
    assertThat(failed.err() + failed.report())
        .contains("'***'")
        .doesNotContain(TestStages.VAULT_PREFIX);

    assertThat(job.run(pipeline.formatted("env: MORTISE_UNSET", "SELECT 1")).err())
        .contains("job.yaml:1:17: secret 'key': the environment variable MORTISE_UNSET is not set");
  }

  @Test
  void runsNestedGroupsAndLocatesAnalysisErrorInIncludedFile() throws IOException {
    String library =
        """
        include: job.yaml
        groups:
          above:
            inputs: rows
            params: {minimum: {type: int}, label: none}
            stages:
              kept: {type: filter, input: rows, condition: id >= :minimum}
              named: {type: sql, file: sql/name.sql}
          twice:
            inputs: rows
            stages:
              once: {type: above, rows: rows, minimum: 1}
              again: {type: above, rows: once, minimum: 3, label: nested}
        """;
    Files.writeString(
        Files.createDirectory(job.resolve("sql")).resolve("name.sql"),
        "\uFEFF-- Labels the rows.\r\nSELECT id, :label AS label FROM Kept;\r\n");
    Files.writeString(job.resolve("groups.yaml"), library);
    String pipeline =
        """
        include: groups.yaml
        stages:
          ids: {type: sql, query: SELECT id FROM range(4)}
          high: {type: above, rows: ids, minimum: 2}
          top: {type: twice, rows: ids}
          result: {type: union, inputs: [high, top]}
        """
            + SINK;

    job.run(pipeline).assertSucceeded();
    assertThat(job.readOutput()).containsExactly("2|none", "3|nested", "3|none");

    Files.writeString(job.resolve("groups.yaml"), library.replace("id >=", "idd >="));
    assertThat(job.run(pipeline).err()).contains("groups.yaml:7:52: filter 'high-kept'");
  }
}
