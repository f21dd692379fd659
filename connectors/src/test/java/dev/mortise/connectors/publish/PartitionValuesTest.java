package dev.mortise.connectors.publish;

import static dev.mortise.fixtures.TestRun.withConf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.connectors.file.AbstractFileStageTest;
import dev.mortise.connectors.file.WriteOptions;
import dev.mortise.connectors.file.WriteParquet;
import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spi.Input;
import dev.mortise.testing.StageTester;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.apache.spark.sql.Encoders;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PartitionValuesTest extends AbstractFileStageTest {
  @BeforeEach
  void requireSlowTests() {
    Servers.requireSlowTests();
  }

  @ParameterizedTest
  @ValueSource(strings = {"parquet", "delta", "csv"})
  void keepsBothInstantsOfDaylightSavingOverlap(String format) {
    for (int run = 0; run < 2; run++) {
      writeRows(
              "SELECT id, timestamp_seconds(1761438600 + id * 3600) AS at FROM range(2)",
              "type: write-%s, partition-by: at, mode: overwrite".formatted(format),
              withConf("spark.sql.session.timeZone", "Europe/Berlin"))
          .assertSucceeded();
    }

    job.run(
            """
            spark: {spark.sql.session.timeZone: Asia/Tokyo}
            stages:
              rows: {type: read-%s, path: '${pipeline.dir}/out'%s}
              seconds: {type: select, input: rows, columns: [id, unix_seconds(at) AS seconds]}
              publish: {type: write-parquet, input: seconds, path: '${pipeline.dir}/copy'}
            """
                .formatted(format, format.equals("csv") ? ", schema: at TIMESTAMP" : ""))
        .assertSucceeded();
    assertThat(Oracle.queryRows("FROM " + Oracle.scanParquet(job.resolve("copy"))))
        .containsExactly("0|1761438600", "1|1761442200");
  }

  @Test
  void replacesTimestampPartitionWithoutZoneSuffix() throws IOException {
    Oracle.writeParquet(
        "SELECT 1 AS id",
        Files.createDirectories(job.resolve("out/at=2025-03-24 08%3A00%3A00"))
            .resolve("part-00000-old.parquet"));

    writeRows(
            "SELECT 2 AS id, TIMESTAMP '2025-03-24 08:00:00' AS at",
            "type: write-parquet, partition-by: at")
        .assertSucceeded();

    assertThat(Oracle.queryRows("SELECT id FROM " + Oracle.scanParquet(job.resolve("out"))))
        .containsExactly("2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"parquet", "delta"})
  void parsesDeclaredTimestampPartitionInSessionZone(String format) {
    String sink = "type: write-%s, partition-by: at, mode: overwrite".formatted(format);
    String rows =
        "SELECT id, TIMESTAMP '2025-03-01 00:00:00' + make_interval(0, 0, 0, 0, int(id)) AS at FROM"
            + " range(2)";
    writeRows(rows, sink, withConf("spark.sql.session.timeZone", "Europe/Berlin"))
        .assertSucceeded();

    writeRows(
            rows + " LIMIT 0",
            sink + ", partitions: [{at: '2025-03-01 00:00:00'}]",
            withConf("spark.sql.session.timeZone", "Europe/Berlin"))
        .assertSucceeded();

    assertThat(
            TestSpark.SESSION
                .read()
                .format(format)
                .load(job.resolve("out").toString())
                .select("id")
                .as(Encoders.LONG())
                .collectAsList())
        .containsExactly(1L);
  }

  @Test
  void rejectsHiddenPartitionColumn() {
    RunOutcome run =
        writeRows("SELECT 1 AS id, 'x' AS `.p`", "type: write-parquet, partition-by: [.p]");

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.err()).contains("readers skip");
  }

  @Test
  void rejectsEmptyStringPartitionValue() {

    assertThatThrownBy(() ->
            new StageTester(TestSpark.SESSION)
                .input(
                    "rows", TestSpark.SESSION.sql("SELECT id, repeat('x', id) AS p FROM range(2)"))
                .write(
                    new WriteParquet(),
                    WriteOptions.of(
                        new Input("rows"), directory + "/out", WriteMode.OVERWRITE, List.of("p"))))
        .hasMessageContaining("contains an empty string");
    assertThat(directory).isEmptyDirectory();
  }

  @Test
  void comparesPartitionValuesAsTheirType() throws IOException {
    for (String partition : List.of("month=03/rate=1.5", "month=4/rate=1", "month=5/rate=1")) {
      Oracle.writeParquet(
          "SELECT 1 AS id",
          Files.createDirectories(job.resolve("out/" + partition))
              .resolve("part-00000-old.parquet"));
    }

    writeRows(
            "SELECT 2 AS id, 3 AS month, 1.50 AS rate",
            "type: write-parquet, partition-by: [month, rate], partitions: [{month: '04'}]")
        .assertSucceeded();

    assertThat(
            Oracle.queryRows(
                "SELECT id, month::INT FROM " + Oracle.scanParquet(job.resolve("out"))))
        .containsExactly("1|5", "2|3");
  }
}
