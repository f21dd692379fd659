package dev.mortise.connectors.file;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WriteSparkTest extends AbstractFileStageTest {

  @Test
  void roundTripsFileFormatWithOptions() {
    writeRows(
            "SELECT id FROM range(2)",
            "type: write-spark, format: xml, mode: overwrite, options: {rowTag: item}")
        .assertSucceeded();

    assertThat(readRows("type: read-spark, format: xml, schema: id INT, options: {rowTag: item}"))
        .containsExactly("0", "1");
  }

  @Test
  void skipsIrreversibleWriteWhenLaterSinkFails() {
    String pipeline =
        """
        stages:
          rows: {type: sql, query: SELECT 1 AS n}
          publish: {type: write-spark, input: rows, format: orc, mode: append, options: {path: '${pipeline.dir}/direct'}}
        """;
    assertThat(job.run(pipeline + "  last: {type: fail-on-publish, input: rows}").exitCode())
        .isEqualTo(1);
    job.run(pipeline).assertSucceeded();

    job.runStages(
            "result: {type: read-spark, format: orc, options: {path: '${pipeline.dir}/direct'}}")
        .assertSucceeded();
    assertThat(job.readOutput()).containsExactly("1");
  }
}
