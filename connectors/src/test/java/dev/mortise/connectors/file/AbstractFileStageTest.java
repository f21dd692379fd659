package dev.mortise.connectors.file;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestRun;
import dev.mortise.fixtures.YamlJob;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Runs file sources and sinks in a temporary directory. */
public abstract class AbstractFileStageTest {

  protected Path directory;
  protected YamlJob job;

  @BeforeEach
  void createJob(@TempDir Path temporaryDirectory) {
    directory = temporaryDirectory;
    job = new YamlJob(temporaryDirectory);
  }

  /** Creates a file in {@link #directory}, and returns its path. */
  protected final String createFile(String name, String content) throws IOException {
    Path file = directory.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, content).toString();
  }

  /** Writes the result of {@code query} to {@code out}. */
  protected final RunOutcome writeRows(
      String query, String sinkOptions, TestRun.Option... options) {
    return writeRowsTo("out", query, sinkOptions, options);
  }

  protected final RunOutcome writeRowsTo(
      String path, String query, String sinkOptions, TestRun.Option... options) {
    return job.run(formatPipeline(path, query, sinkOptions), options);
  }

  /** Like {@link #writeRowsTo}, followed by a sink that fails to publish. */
  protected final RunOutcome writeRowsBeforeFailingSink(
      String path, String query, String sinkOptions) {
    return job.run(
        formatPipeline(path, query, sinkOptions) + "  last: {type: fail-on-publish, input: rows}");
  }

  private static String formatPipeline(String path, String query, String sinkOptions) {
    return """
    stages:
      rows:
        type: sql
        query: |-
    %s  publish: {input: rows, path: '${pipeline.dir}/%s', %s}
    """
        .formatted(query.indent(6), path, sinkOptions);
  }

  /** Returns the sorted rows that a source reads from {@code out}. */
  protected final List<String> readRows(String sourceOptions) {
    return readRowsFrom("out", sourceOptions);
  }

  protected final List<String> readRowsFrom(String path, String sourceOptions) {
    return readColumnsFrom(path, sourceOptions, "*");
  }

  /** Copies a source to Parquet, and evaluates {@code selectList} on the copy in DuckDB. */
  protected final List<String> readColumnsFrom(
      String path, String sourceOptions, String selectList) {
    job.run(
            """
            stages:
              rows: {path: '${pipeline.dir}/%s', %s}
              copy: {type: write-parquet, input: rows, path: '${pipeline.dir}/copy'}
            """
                .formatted(path, sourceOptions))
        .assertSucceeded();
    return Oracle.queryRows(
        "SELECT " + selectList + " FROM " + Oracle.scanParquet(job.resolve("copy")));
  }
}
