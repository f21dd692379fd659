package dev.mortise.connectors.publish;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.connectors.file.AbstractFileStageTest;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.Servers;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FileContentsTest extends AbstractFileStageTest {
  @BeforeEach
  void requireSlowTests() {
    Servers.requireSlowTests();
  }

  @ParameterizedTest
  @CsvSource({"parquet, append", "orc, append", "avro, append", "parquet, overwrite"})
  void rejectsTypeThatDiffersFromRetainedFiles(String format, String mode) {
    String sink = "type: write-%s, partition-by: day, mode: %s".formatted(format, mode);
    writeRows("SELECT 1 AS id, 1 AS day", sink).assertSucceeded();

    assertThat(writeRows("SELECT 'x' AS id, 2 AS day", sink).err())
        .contains("'id' as STRING", "'id' as INT");
    assertThat(job.resolve("out/day=2")).doesNotExist();
    writeRows("SELECT 2 AS id, 'new' AS note, 2 AS day", sink).assertSucceeded();
  }

  @Test
  void rejectsCsvAppendWithDifferentColumns() {
    writeRows("SELECT 1 AS id", "type: write-csv, mode: append").assertSucceeded();

    assertThat(writeRows("SELECT 1 AS code", "type: write-csv, mode: append").err())
        .contains("[id]", "[code]");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "write-parquet",
        "write-json",
        "write-csv",
        "write-csv, single-file: true",
        "write-delta"
      })
  void requiresAllowEmptyToOverwriteRowsWithEmptyInput(String type) throws IOException {
    String pipeline =
"""
stages:
  rows: {type: read-csv, path: '${pipeline.dir}/in.csv'}
  publish: {input: rows, path: '${pipeline.dir}/out', mode: overwrite, type: %s}
""";
    Files.writeString(job.resolve("in.csv"), "id,name\n1,a\n");
    job.run(pipeline.formatted(type)).assertSucceeded();
    Files.writeString(job.resolve("in.csv"), "id,name\n");

    for (int attempt = 0; attempt < 2; attempt++) {
      RunOutcome rejected = job.run(pipeline.formatted(type));
      assertThat(rejected.exitCode()).as(rejected.err()).isEqualTo(3);
      assertThat(rejected.err()).contains("allow-empty");
    }

    job.run(pipeline.formatted(type + ", allow-empty: true")).assertSucceeded();
    // An empty target needs no allow-empty.
    job.run(pipeline.formatted(type)).assertSucceeded();
  }
}
