package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.Shell;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.fixtures.Tpch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TpchTest {
  @TempDir static Path dataDirectory;

  @BeforeAll
  static void generateTables() {
    Tpch.generate(TestSpark.SESSION, 0.01, dataDirectory);
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 5, 7, 9, 10, 18, 21})
  void joinStagesMatchReferenceAnswer(int queryNumber, @TempDir Path directory) {
    assertMatchesAnswer(
        Shell.HOME.resolve("pipelines/benchmarks/tpch/q" + queryNumber + ".yaml"),
        queryNumber,
        new Job(directory));
  }

  @ParameterizedTest
  @ValueSource(ints = {5, 18, 21})
  void singleSqlStageMatchesReferenceAnswer(int queryNumber, @TempDir Path directory)
      throws IOException {
    assertMatchesAnswer(
        Files.writeString(directory.resolve("job.yaml"), Tpch.toSqlPipeline(queryNumber)),
        queryNumber,
        new Job(directory));
  }

  @ParameterizedTest
  @ValueSource(ints = {9, 21})
  void shuffleJoinsMatchReferenceAnswer(int queryNumber, @TempDir Path directory) {
    assertMatchesAnswer(
        Shell.HOME.resolve("pipelines/benchmarks/tpch/q" + queryNumber + ".yaml"),
        queryNumber,
        new Job(directory),
        "--conf=spark.sql.autoBroadcastJoinThreshold=-1");
  }

  private static void assertMatchesAnswer(
      Path pipeline, int queryNumber, Job job, String... settings) {
    if (queryNumber != 5) {
      Servers.requireSlowTests();
    }
    Stream<String> paths =
        Stream.of("-p", "data=" + dataDirectory, "-p", "out=" + job.resolve("out"));
    job.run(pipeline, Stream.concat(paths, Stream.of(settings)).toArray(String[]::new))
        .assertVerified();

    assertThat(Oracle.queryRowsInOrder("FROM " + Oracle.scanParquet(job.resolve("out"))))
        .isEqualTo(Tpch.readExpectedRows(queryNumber));
  }
}
