package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.Servers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Verification must pass on correct pipelines. {@code -Dmortise.pipelines} sets their number. */
class RandomPipelinesTest {
  private static final List<String> KEY_TEMPLATES =
      List.of(
          "%s",
          "concat('k', %s)",
          "CAST(%s AS DECIMAL(22, 2))",
          "date_from_unix_date(int(%s))",
          "named_struct('a', %1$s %% 7, 'b', string(%1$s))");
  private static final List<String> QUERY_TEMPLATES =
      List.of(
          "SELECT * FROM %s",
          "SELECT * FROM %s WHERE n %% 3 > 0",
          "SELECT k, max(n) AS n, sum(v) AS v FROM %s GROUP BY k",
          "SELECT k, n, avg(v) OVER (PARTITION BY n %% 50) AS v FROM %s",
          "SELECT k, n, v FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY n) AS row_rank FROM"
              + " %s) WHERE row_rank < 9",
          "SELECT k, n, v * rand() AS v FROM %s",
          "SELECT * FROM %1$s UNION ALL SELECT * FROM %1$s WHERE n %% 10 = 0");
  private static final List<String> JOIN_OPTIONS =
      List.of(
          "strategy: auto",
          "strategy: sort-merge",
          "strategy: shuffle-hash",
          "broadcast-threshold: 20KB",
          "broadcast-threshold: 1KB, skew: {mode: isolate}",
          "strategy: sort-merge, skew: {threshold: 1KB, piece-size: 8KB, force: true}");

  @Test
  void verifiesCorrectPipelinesWithoutFalsePositives(@TempDir Path directory) {
    Servers.requireSlowTests();
    List<JsonNode> joins = new ArrayList<>();
    for (int seed = 0; seed < Integer.getInteger("mortise.pipelines", 12); seed++) {
      String stages = generateStages(new Random(seed * 7919L));
      RunOutcome run =
          new Job(directory).runStages(stages, "--conf=spark.sql.shuffle.partitions=7");
      assertThat(run.exitCode()).as(stages + run.err()).isZero();
      joins.addAll(run.listJoins());
    }
    long passedCount =
        joins.stream()
            .filter(join ->
                join.at("/verification/status").asText().equals("passed")
                    && join.at("/verification/rows").asLong() > 0)
            .count();
    System.out.printf("%d of %d joins passed on a sample with rows%n", passedCount, joins.size());
    assertThat((double) passedCount / joins.size()).isGreaterThanOrEqualTo(0.95);
  }

  private static String generateStages(Random random) {
    Function<List<String>, String> chooseRandomly =
        choices -> choices.get(random.nextInt(choices.size()));
    String key = chooseRandomly.apply(KEY_TEMPLATES);
    int rowCount = random.nextInt(6) == 0 ? 120_000 : 500 + random.nextInt(5_000);
    String keyNumber =
        "CASE WHEN id %% 100 < %d THEN 1 WHEN id %% 100 < 95 THEN pmod(xxhash64(id), 900) END"
            .formatted(random.nextInt(60));
    StringBuilder yaml = new StringBuilder();
    yaml.append(
        "s0: {type: sql, query: \"SELECT %s AS k, id AS n, 1e0 / (id + 3) AS v FROM range(0, %d, 1, 3)\"}\n"
            .formatted(key.formatted(keyNumber), rowCount));
    int joinCount = 1 + random.nextInt(2);
    for (int step = 0; step < joinCount; step++) {
      String joinType =
          chooseRandomly.apply(List.of("inner", "left", "right", "full", "semi", "anti"));
      String value =
          joinType.equals("semi") || joinType.equals("anti")
              ? "n"
              : "coalesce(n, 0) + coalesce(m, 0)";
      yaml.append(
          """
          t%1$d: {type: sql, query: "%2$s"}
          d%1$d: {type: sql, query: "SELECT %3$s AS k, id AS m FROM range(1000) WHERE pmod(xxhash64(id, %1$d), 4) > 0"}
          j%1$d: {type: join, left: t%1$d, right: d%1$d, keys: k, how: %4$s, %5$s}
          s%6$d: {type: sql, query: "SELECT k, %7$s AS n, v FROM j%1$d"}
          """
              .formatted(
                  step,
                  chooseRandomly.apply(QUERY_TEMPLATES).formatted("s" + step),
                  key.formatted("id"),
                  joinType,
                  chooseRandomly.apply(JOIN_OPTIONS),
                  step + 1,
                  value));
    }
    return yaml
        + "result: {type: sql, query: \"%s\"}"
            .formatted(chooseRandomly.apply(QUERY_TEMPLATES).formatted("s" + joinCount));
  }
}
