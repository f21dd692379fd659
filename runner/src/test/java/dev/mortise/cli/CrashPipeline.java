package dev.mortise.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.Postgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A pipeline that appends new CSV files to a directory, a Delta table and a PostgreSQL table. */
final class CrashPipeline {
  private final Job job;
  private final String schema;
  private int fileCount;

  CrashPipeline(Job job, String schema, String properties) throws Exception {
    this.job = job;
    this.schema = schema;
    Postgres.start();
    Postgres.execute("CREATE SCHEMA %s".formatted(schema));
    job.writePipeline(
        """
        spark: {spark.databricks.delta.snapshotPartitions: 1, spark.databricks.delta.properties.defaults.checkpointInterval: 20}
        stages:
          inbox: {type: read-csv, path: '${pipeline.dir}/inbox', state: '${pipeline.dir}/state'}
          files: {type: write-parquet, input: inbox, path: '${pipeline.dir}/out', mode: append}
          delta: {type: write-delta, input: inbox, path: '${pipeline.dir}/delta', mode: append}
          database: {type: write-jdbc, input: inbox, %s, properties: {%s}, table: %s.rows, mode: append}
        """
            .formatted(Postgres.formatOptions(), properties, schema));
    Files.createDirectory(job.resolve("inbox"));
  }

  Path getFile() {
    return job.resolve("job.yaml");
  }

  void addInputFile() throws IOException {
    fileCount++;
    Files.writeString(
        job.resolve("inbox/" + fileCount + ".csv"), "id\n%1$da\n%1$db\n".formatted(fileCount));
  }

  /**
   * Reruns the pipeline, and asserts that each sink has each row once and no staging data remains.
   */
  void rerunAndAssertExactlyOnce(String description) throws IOException {
    job.run(getFile()).assertSucceeded();
    List<String> expected =
        IntStream.rangeClosed(1, fileCount)
            .boxed()
            .flatMap(file -> Stream.of(file + "a", file + "b"))
            .sorted()
            .toList();
    assertThat(job.readOutput()).as(description).isEqualTo(expected);
    assertThat(Postgres.execute("TABLE %s.rows".formatted(schema)))
        .as(description)
        .isEqualTo(expected);
    // The table is only appended to, so its rows are those of the files that its log adds.
    List<String> addedFiles =
        Oracle.queryRows(
            "SELECT add.path FROM read_json('%s/_delta_log/[0-9]*.json', columns = {add: 'STRUCT(path VARCHAR)'}) WHERE add IS NOT NULL"
                .formatted(job.resolve("delta")));
    assertThat(
            Oracle.queryRows(
                addedFiles.stream()
                    .map(file -> "'" + job.resolve("delta/" + file) + "'")
                    .collect(joining(", ", "FROM read_parquet([", "])"))))
        .as(description)
        .isEqualTo(expected);
    assertThat(job.resolve("").toFile().list())
        .as(description)
        .noneMatch(name -> name.endsWith(".mortise"));
    assertThat(
            Postgres.execute(
                "SELECT tablename FROM pg_tables WHERE schemaname = '%s'".formatted(schema)))
        .as(description)
        .containsExactly("rows");
  }
}
