package dev.mortise.spark.ordered;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.OrderedCase;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.TestPipeline;
import dev.mortise.join.Strategy;
import java.nio.file.Path;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Compares seeded as-of, range and overlap joins with DuckDB. */
class OrderedJoinPropertyTest {
  @TempDir Path directory;

  static Stream<OrderedCase> listCases() {
    int first = Integer.getInteger("mortise.seed", 0);
    return IntStream.range(
            first,
            first + Integer.getInteger("mortise.orderedCases", Servers.runsSlowTests() ? 45 : 10))
        .mapToObj(OrderedCase::create);
  }

  @ParameterizedTest
  @MethodSource("listCases")
  void matchesDuckDb(OrderedCase joinCase) {
    TestPipeline pipeline =
        new TestPipeline(directory)
            .withParquet("l", joinCase.selectLeft())
            .withParquet("r", joinCase.selectRight())
            .withJoin("result", joinCase.toJoin());

    RunOutcome run = pipeline.run().assertVerified();

    assertThat(run.getJoinText("result", "/executed")).isEqualTo(joinCase.getLabel());
    assertThat(run.getJoinText("result", "/reason"))
        .startsWith(
            joinCase.strategy() == Strategy.BROADCAST
                ? "a broadcast sorted index;"
                : "range partitions;");
    assertThat(pipeline.readOutput())
        .as("%s", joinCase)
        .isNotEmpty()
        .isEqualTo(joinCase.computeExpectedRows(pipeline.resolve("l"), pipeline.resolve("r")));
  }
}
