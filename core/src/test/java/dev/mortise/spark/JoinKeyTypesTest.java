package dev.mortise.spark;

import static dev.mortise.fixtures.JoinBuilder.join;
import static dev.mortise.fixtures.TestRun.NO_VERIFY;
import static dev.mortise.fixtures.TestRun.withConf;
import static dev.mortise.join.SkewOptions.Mode.ISOLATE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.TestPipeline;
import dev.mortise.join.JoinKind;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Joins on keys whose equality is not binary equality return DuckDB's rows. */
class JoinKeyTypesTest {
  @BeforeEach
  void requireSlowTests() {
    Servers.requireSlowTests();
  }

  /** A key expression in Spark and in DuckDB; %1$s is the table alias. */
  private record Key(String spark, String duckDb) {}

  private static final List<Key> KEYS =
      List.of(
          new Key("%1$s.k collate utf8_lcase", "lower(%1$s.k)"),
          new Key("%1$s.k collate unicode_ci", "lower(%1$s.k)"),
          new Key("%1$s.k collate utf8_binary_rtrim", "rtrim(%1$s.k)"),
          new Key("array(%1$s.k collate utf8_lcase)", "[lower(%1$s.k)]"),
          new Key("named_struct('k', %1$s.k collate utf8_lcase)", "{k: lower(%1$s.k)}"),
          new Key("array(%1$s.x)", "[%1$s.x]"),
          new Key("named_struct('x', %1$s.x, 'k', %1$s.k)", "{x: %1$s.x, k: %1$s.k}"),
          new Key("upper(trim(%1$s.k))", "upper(trim(%1$s.k))"),
          new Key("%1$s.x * -1", "%1$s.x * -1"));
  private static final List<JoinKind> KINDS =
      List.of(JoinKind.INNER, JoinKind.LEFT, JoinKind.FULL, JoinKind.SEMI, JoinKind.ANTI);

  @TempDir Path directory;

  static Stream<Arguments> listKeysAndStageTypes() {
    return IntStream.range(0, KEYS.size())
        .boxed()
        .flatMap(index -> Stream.of(Arguments.of(index, "join"), Arguments.of(index, "sql")));
  }

  private static String formatEquality(String keyTemplate) {
    return keyTemplate.formatted("l") + " = " + keyTemplate.formatted("r");
  }

  @ParameterizedTest
  @MethodSource("listKeysAndStageTypes")
  void matchesDuckDbWithoutVerification(int keyIndex, String stageType) {
    Random random = new Random(31L * keyIndex + stageType.hashCode());
    Key key = KEYS.get(keyIndex);
    JoinKind kind = KINDS.get(random.nextInt(KINDS.size()));
    TestPipeline pipeline = new TestPipeline(directory);
    for (String side : List.of("l", "r")) {
      pipeline =
          pipeline.withParquet(
              side,
              """
              SELECT range AS %1$sv, CASE hash(range, %2$d) %% 10 WHEN 0 THEN NULL WHEN 1 THEN 'hot ' WHEN 2 THEN 'HOT' WHEN 3 THEN 'HOT'
                       WHEN 4 THEN 'hot' WHEN 5 THEN 'hot' ELSE 'k' || hash(range, %2$d, 1) %% 200 END AS k,
                     CASE hash(range, %2$d, 2) %% 6 WHEN 0 THEN '0.0' WHEN 1 THEN '-0.0' WHEN 2 THEN 'NaN' ELSE (range %% 90)::VARCHAR END::DOUBLE AS x
              FROM range(%3$d)
              """
                  .formatted(side, random.nextInt(1_000_000), 150 + random.nextInt(150)));
    }
    String columns = kind == JoinKind.SEMI || kind == JoinKind.ANTI ? "lv" : "lv,rv";
    String queryPrefix = "SELECT " + columns + " FROM l " + kind + " JOIN r ON ";
    pipeline =
        stageType.equals("sql")
            ? pipeline.withSql("result", queryPrefix + formatEquality(key.spark()))
            : pipeline
                .withJoin(
                    "joined",
                    join("l", "r")
                        .withKind(kind)
                        .withRightPrefix("r_")
                        .withCondition(formatEquality(key.spark()))
                        .withSkewMode(ISOLATE))
                .withSelect("result", "joined", columns.split(","));

    pipeline
        .run(
            NO_VERIFY,
            withConf("spark.sql.shuffle.partitions", 5),
            withConf("spark.mortise.fewestRowsToRewrite", 10),
            withConf("spark.sql.autoBroadcastJoinThreshold", random.nextBoolean() ? -1 : 1_000))
        .assertSucceeded();

    assertThat(pipeline.readOutput())
        .as(pipeline.toString())
        .isNotEmpty()
        .isEqualTo(
            Oracle.queryRows(
                "WITH l AS (FROM read_parquet('%s')), r AS (FROM read_parquet('%s')) "
                        .formatted(pipeline.resolve("l"), pipeline.resolve("r"))
                    + queryPrefix
                    + formatEquality(key.duckDb())));
  }

  @ParameterizedTest
  @ValueSource(strings = {"%s.k collate utf8_lcase", "array(%s.k collate utf8_lcase)"})
  void joinsCollatedVariantsOfHotKeyOnce(String keyTemplate) {
    TestPipeline pipeline =
        new TestPipeline(directory)
            .withSql("l", "SELECT if(id % 2 = 0, 'HOT', concat('k', id)) AS k FROM range(3000)")
            .withSql("r", "SELECT if(id % 2 = 0, 'hot', concat('k', id)) AS k FROM range(2000)")
            .withJoin(
                "joined",
                join("l", "r")
                    .withRightPrefix("r_")
                    .withCondition(
                        keyTemplate.formatted("left") + " = " + keyTemplate.formatted("right"))
                    .withBroadcastThreshold("40KB")
                    .withSkewMode(ISOLATE))
            .withAggregate("result", "joined", List.of(), "count(*) AS n");

    RunOutcome run = pipeline.run().assertVerified();

    assertThat(pipeline.readOutput()).containsExactly("1501000");
    assertThat(run.getJoinLong("joined", "/verification/rows")).isGreaterThanOrEqualTo(100);
  }
}
