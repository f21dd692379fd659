package dev.mortise.spark;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.mortise.fixtures.JoinBuilder;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestPipeline;
import dev.mortise.fixtures.TestRun;
import dev.mortise.join.SkewOptions;
import dev.mortise.join.Strategy;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SinkOrderTest {
  private static final List<String> SINK_INPUTS = List.of("filtered", "salted", "grouped");
  private static final Pattern PARTITION_COUNT =
      Pattern.compile("^hashpartitioning\\(.*?, (\\d+)\\), [A-Z]");

  @TempDir Path directory;

  /**
   * The decisions for one sink's query. {@code joins} has each join's strategy, reason and
   * rewrites.
   */
  private record SinkPlan(
      List<String> joins, List<String> operators, List<Integer> partitionCounts) {}

  @Test
  void plansEachSinkIndependentlyOfDeclarationOrder() {
    Map<String, SinkPlan> forward = runSinks(SINK_INPUTS);
    Map<String, SinkPlan> reversed = runSinks(SINK_INPUTS.reversed());

    assertThat(reversed).isEqualTo(forward);
    assertThat(forward.get("filtered").joins())
        .singleElement()
        .asString()
        .contains("was filtered first");
    assertThat(forward.get("salted").operators()).contains("Generate", "SortMergeJoin");
    assertThat(forward.get("grouped").joins()).isEmpty();
    // The test detects a leaked partition count only if the sinks' counts differ.
    assertThat(forward.get("grouped").partitionCounts())
        .isNotEmpty()
        .doesNotContainAnyElementsOf(forward.get("salted").partitionCounts());
  }

  /** Declares a sink for each input, in order, and returns their plans by input. */
  private Map<String, SinkPlan> runSinks(List<String> inputs) {
    TestPipeline pipeline =
        new TestPipeline(directory)
            .withSql("keys", "SELECT id FROM range(1000) WHERE id % 100 = 3")
            .withSql(
                "filtered",
                "SELECT k.id, r.id AS other FROM keys k LEFT JOIN range(20000) r ON k.id = r.id")
            .withSql("skewed", "SELECT if(id % 2 = 0, 3, id) AS id FROM range(500)")
            .withJoin(
                "salted",
                JoinBuilder.join("skewed", "keys")
                    .withKeys("id")
                    .withStrategy(Strategy.SORT_MERGE)
                    .withSkewMode(SkewOptions.Mode.ISOLATE))
            .withSql("grouped", "SELECT id % 7 AS k, count(*) AS row_count FROM keys GROUP BY k")
            .withSql("result", "SELECT 1 AS id");
    for (String input : inputs) {
      pipeline = pipeline.withSink(toSinkName(input), input, "mortise-parquet");
    }

    RunOutcome outcome =
        pipeline
            .run(
                TestRun.NO_VERIFY,
                TestRun.NO_HIDE_KEYS,
                TestRun.withConf("spark.mortise.fewestRowsToRewrite", 1000))
            .assertSucceeded();

    assertThat(outcome.report().required("queries").findValuesAsText("sink"))
        .containsSubsequence(inputs.stream().map(SinkOrderTest::toSinkName).toList());
    return inputs.stream()
        .collect(Collectors.toMap(input -> input, input -> readPlan(outcome, toSinkName(input))));
  }

  private static String toSinkName(String input) {
    return input + "_sink";
  }

  private static SinkPlan readPlan(RunOutcome outcome, String sink) {
    List<JsonNode> operators =
        streamEntries(outcome, "queries", sink)
            .flatMap(query -> query.required("initialPlan").valueStream())
            .toList();
    return new SinkPlan(
        streamEntries(outcome, "joins", sink)
            .map(join ->
                Stream.of("planned", "executed", "reason", "rewrites")
                    .map(join::required)
                    .toList()
                    .toString())
            .toList(),
        operators.stream().map(operator -> operator.required("name").asText()).toList(),
        operators.stream()
            .flatMap(
                operator -> PARTITION_COUNT.matcher(operator.required("detail").asText()).results())
            .map(match -> Integer.parseInt(match.group(1)))
            .toList());
  }

  private static Stream<JsonNode> streamEntries(RunOutcome outcome, String section, String sink) {
    return outcome
        .report()
        .required(section)
        .valueStream()
        .filter(entry -> entry.required("sink").asText().equals(sink));
  }
}
