package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.fixtures.Postgres;
import dev.mortise.fixtures.RunOutcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command line's output and lineage events for JDBC stages. */
class JdbcCommandTest {
  private Job job;

  @BeforeEach
  void resetDatabase(@TempDir Path directory) throws Exception {
    Postgres.start();
    Postgres.execute(
        "DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE t (id int PRIMARY KEY, v"
            + " text); INSERT INTO t VALUES (1, 'old')");
    job = new Job(directory);
  }

  @Test
  void omitsPasswordsFromErrors() {
    RunOutcome inQuery =
        job.runStages(
            "result: {type: read-jdbc, %s, query: \"SELECT '%s'::int\"}"
                .formatted(Postgres.formatOptions(), Postgres.PASSWORD));
    assertThat(inQuery.err() + inQuery.report())
        .contains("invalid input")
        .doesNotContain(Postgres.PASSWORD);
    RunOutcome inUrl =
        job.runStages(
            "result: {type: read-jdbc, url: '%s?password=hunter2', table: t}"
                .formatted(Postgres.getUrl()));
    assertThat(inUrl.err() + inUrl.report())
        .contains("move it to the option 'password'")
        .doesNotContain("hunter2");
    RunOutcome wrongPassword =
        job.runStages(
            "result: {type: read-jdbc, url: '%s', user: etl, password: hunter2, table: t}"
                .formatted(Postgres.getUrl()));
    assertThat(wrongPassword.err() + wrongPassword.report())
        .contains("authentication failed")
        .doesNotContain("hunter2");
  }

  @Test
  void namesLineageDatasetsByDatabaseAndSchema() throws IOException {
    Postgres.execute("CREATE SCHEMA archive");

    job.run(
            """
            stages:
              rows: {type: read-jdbc, %1$s, table: t}
              publish: {type: write-jdbc, input: rows, %1$s, properties: {currentSchema: archive}, table: t, mode: append}
            """
                .formatted(Postgres.formatOptions()),
            "--lineage",
            job.resolve("events").toString())
        .assertSucceeded();

    JsonNode event =
        new ObjectMapper().readTree(Files.readAllLines(job.resolve("events")).getLast());
    assertThat(event.at("/inputs/0/namespace").asText()).matches("postgres://127.0.0.1:\\d+");
    assertThat(event.at("/inputs/0/name").asText()).isEqualTo("postgres.public.t");
    assertThat(event.at("/outputs/0/name").asText()).isEqualTo("postgres.archive.t");
  }
}
