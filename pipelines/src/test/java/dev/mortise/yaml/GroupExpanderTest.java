package dev.mortise.yaml;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.graph.StageSpec;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class GroupExpanderTest {
  private static final String SINK = "  publish: {type: test-sink, input: result}\n";
  private static final String GROUPS =
      """
      include: nightly.yaml
      groups:
        above:
          inputs: rows
          params: {minimum: {type: int}}
          stages:
            kept: {type: filter, input: rows, condition: id >= :minimum}
            ids: {type: select, input: kept, columns: id}
        twice:
          inputs: rows
          stages:
            once: {type: above, rows: rows, minimum: 1}
            again: {type: above, rows: once, minimum: 3}
      """;
  private static final String PIPELINE =
      """
      include: groups.yaml
      stages:
        all: {type: sql, query: SELECT id FROM range(4)}
        high: {type: above, rows: all, minimum: 2}
        result: {type: twice, rows: high}
      """
          + SINK;

  @Test
  void prefixesInnerStagesWithNameOfUse() {
    assertThat(new TestLoader(PIPELINE).withFile("groups.yaml", GROUPS).load().stages())
        .extracting(StageSpec::name)
        .containsExactly(
            "all",
            "high-kept",
            "high",
            "result-once-kept",
            "result-once",
            "result-kept",
            "result",
            "publish");
  }

  @Test
  void reportsUnknownArgumentAtUse() {
    assertThat(
            new TestLoader(PIPELINE.replace("minimum: 2", "minimun: 2"))
                .withFile("groups.yaml", GROUPS)
                .loadInvalid())
        .contains(
            "nightly.yaml:4:34: above 'high' has no option 'minimun'; did you mean 'minimum'?");
  }

  @Test
  void rejectsRecursiveGroup() {
    String groups =
        GROUPS.replace("{type: above, rows: once, minimum: 3}", "{type: twice, rows: once}");

    assertThat(new TestLoader(PIPELINE).withFile("groups.yaml", groups).loadInvalid())
        .contains("group 'twice' uses itself");
  }

  @Test
  @Timeout(10)
  void rejectsExponentialGroupExpansion() {
    String groups =
        IntStream.range(1, 30)
            .mapToObj(level ->
                "  g%d: {stages: {a: {type: g%2$d}, b: {type: g%2$d}}}\n"
                    .formatted(level, level - 1))
            .collect(joining());

    assertThat(
            new TestLoader(
                    "groups:\n  g0: {stages: {a: {type: sql, query: SELECT 1}}}\n"
                        + groups
                        + "stages:\n  result: {type: g29}\n"
                        + SINK)
                .loadInvalid())
        .contains("at most 2000 stages");
  }
}
