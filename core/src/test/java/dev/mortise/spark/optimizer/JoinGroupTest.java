package dev.mortise.spark.optimizer;

import static dev.mortise.fixtures.JoinBuilder.join;
import static dev.mortise.fixtures.TestRun.withConf;
import static dev.mortise.join.Strategy.BROADCAST;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.mortise.fixtures.Faults;
import dev.mortise.fixtures.JoinBuilder;
import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.TestPipeline;
import dev.mortise.fixtures.TestRun;
import dev.mortise.join.JoinKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.SparkPlan;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Adjacent joins of large inputs are reordered, filtered and verified as a group, with the same
 * result.
 */
class JoinGroupTest {
  @BeforeEach
  void requireSlowTests() {
    Servers.requireSlowTests();
  }

  private static final TestRun.Option REWRITE_ALL_INPUTS =
      withConf("spark.mortise.fewestRowsToRewrite", 0);
  private static final List<String> KEY_TEMPLATES =
      List.of(
          "(%s)::BIGINT",
          "(%s)::SMALLINT",
          "'k' || (%s)",
          "((%s) / 4)::DECIMAL(24, 2)",
          "DATE '2025-01-01' + (%s)::INT");
  private static final List<JoinKind> KINDS =
      List.of(
          JoinKind.INNER,
          JoinKind.INNER,
          JoinKind.INNER,
          JoinKind.LEFT,
          JoinKind.RIGHT,
          JoinKind.SEMI,
          JoinKind.ANTI);
  private static final List<Integer> SELECTIVITY_PERCENTS =
      List.of(100, 100, 30, 8, 100, 100, 30, 8, 15, 0);
  private static final String PROJECTION = "SELECT *, day AS n FROM user_orders";
  private static final String WINDOW =
      "SELECT *, count(*) OVER (PARTITION BY day) AS n FROM user_orders";
  private static final String SELECT_ALL_REGIONS = "SELECT id, name, n FROM shop_orders";
  private static final String SELECT_ONE_REGION = SELECT_ALL_REGIONS + " WHERE region = 3";

  @TempDir Path directory;

  @Test
  void matchesDuckDbForRandomGroups() throws IOException {
    assertThat(runRandomGroups(6))
        .anyMatch(rewrite -> rewrite.contains("filtered first"))
        .anyMatch(rewrite -> rewrite.contains("ran as number"));
  }

  @Test
  void matchesDuckDbForManyRandomGroups() throws IOException {
    Servers.requireSlowTests();

    List<String> rewrites = runRandomGroups(Integer.getInteger("mortise.pipelines", 24));

    assertThat(rewrites)
        .filteredOn(rewrite -> rewrite.contains("filtered first"))
        .hasSizeGreaterThan(8);
    assertThat(rewrites)
        .filteredOn(rewrite -> rewrite.contains("ran as number"))
        .hasSizeGreaterThan(4);
  }

  /** Returns the rewrites that the runs reported. */
  private List<String> runRandomGroups(int seedCount) throws IOException {
    List<String> rewrites = new ArrayList<>();
    for (int seed = 0; seed < seedCount; seed++) {
      Path groupDirectory = Files.createDirectory(directory.resolve("seed-" + seed));
      for (JsonNode join :
          runRandomGroup(groupDirectory, new Random(seed * 104_729L)).listJoins()) {
        join.get("rewrites").forEach(rewrite -> rewrites.add(rewrite.asText()));
      }
    }
    return rewrites;
  }

  /** Each table has two keys with NULLs and duplicates, and joins an earlier table. */
  private static RunOutcome runRandomGroup(Path groupDirectory, Random random) {
    TestPipeline pipeline = new TestPipeline(groupDirectory);
    String keyTemplate = KEY_TEMPLATES.get(random.nextInt(KEY_TEMPLATES.size()));
    List<Integer> outputTables = new ArrayList<>(List.of(0));
    String expectedRelation = "";
    int tableCount = 3 + random.nextInt(3);
    for (int table = 0; table < tableCount; table++) {
      String key =
          keyTemplate.formatted("nullif(hash(range, " + random.nextInt(1_000) + ", %d) % 400, 7)");
      pipeline =
          pipeline.withParquet(
              "t" + table,
              "SELECT %2$s AS a%1$d, %3$s AS b%1$d, (hash(range) %% 100)::INT AS v%1$d FROM range(%4$d)"
                  .formatted(
                      table,
                      key.replace("%d", "1"),
                      key.replace("%d", "2"),
                      table == 0 ? 3_000 : 300 + random.nextInt(500)));
      String filter =
          "v%d < %d"
              .formatted(table, SELECTIVITY_PERCENTS.get(random.nextInt(table == 0 ? 9 : 10)));
      pipeline = pipeline.withFilter("f" + table, "t" + table, filter);
      String relation =
          "(FROM read_parquet('%s') WHERE %s)".formatted(pipeline.resolve("t" + table), filter);
      if (table == 0) {
        expectedRelation = relation;
        continue;
      }
      JoinKind kind = KINDS.get(random.nextInt(KINDS.size()));
      int earlierTable = outputTables.get(random.nextInt(outputTables.size()));
      String condition =
          "%s%d %s a%d%s"
              .formatted(
                  random.nextBoolean() ? "a" : "b",
                  earlierTable,
                  random.nextInt(8) == 0 ? "IS NOT DISTINCT FROM" : "=",
                  table,
                  random.nextInt(5) == 0 ? " AND v0 <> v" + table : "");
      pipeline =
          pipeline.withJoin(
              "j" + table,
              join(table == 1 ? "f0" : "j" + (table - 1), "f" + table)
                  .withKind(kind)
                  .withCondition(condition));
      expectedRelation =
          "(FROM %s %s JOIN %s ON %s)".formatted(expectedRelation, kind, relation, condition);
      if (kind != JoinKind.SEMI && kind != JoinKind.ANTI) {
        outputTables.add(table);
      }
    }
    String[] columns =
        outputTables.stream()
            .flatMap(table -> Stream.of("v" + table, "a" + table))
            .toArray(String[]::new);
    pipeline = pipeline.withSelect("result", "j" + (tableCount - 1), columns);
    RunOutcome run =
        pipeline
            .run(
                REWRITE_ALL_INPUTS,
                withConf("spark.sql.shuffle.partitions", 4),
                withConf(
                    "spark.sql.autoBroadcastJoinThreshold", random.nextInt(4) == 0 ? "-1" : "10m"))
            .assertSucceeded();
    assertThat(pipeline.readOutput())
        .as(pipeline.toString())
        .isEqualTo(
            Oracle.queryRows("SELECT " + String.join(", ", columns) + " FROM " + expectedRelation));
    return run;
  }

  private static JoinBuilder joinUsers() {
    return join("orders", "users").withKeys("user_id").withKind(JoinKind.LEFT);
  }

  /** One user has half of the 150,000 orders, and each region has a tenth of the shops. */
  private TestPipeline createOrdersPipeline(
      JoinBuilder usersJoin, String intermediateQuery, String resultQuery) {
    return new TestPipeline(directory)
        .withParquet(
            "orders",
            "SELECT range AS id, if(range % 2 = 0, 1, nullif(range % 5000, 9)) AS user_id, range %"
                + " 997 AS shop_id, range % 300 AS day FROM range(150000)")
        .withParquet("users", "SELECT range AS user_id, 'u' || range AS name FROM range(5000)")
        .withParquet("shops", "SELECT range AS shop_id, range % 10 AS region FROM range(1000)")
        .withJoin("user_orders", usersJoin)
        .withSql("intermediate", intermediateQuery)
        .withJoin("shop_orders", join("intermediate", "shops").withKeys("shop_id"))
        .withSql("result", resultQuery);
  }

  @Test
  void runsSelectiveJoinFirstUnlessStrategyIsSet() {
    TestPipeline pipeline = createOrdersPipeline(joinUsers(), PROJECTION, SELECT_ONE_REGION);
    RunOutcome reordered = pipeline.run(REWRITE_ALL_INPUTS).assertVerified();
    List<String> reorderedRows = pipeline.readOutput();
    RunOutcome pinned =
        createOrdersPipeline(joinUsers().withStrategy(BROADCAST), PROJECTION, SELECT_ONE_REGION)
            .run(REWRITE_ALL_INPUTS)
            .assertVerified();

    assertThat(reordered.getJoinText("shop_orders", "/rewrites/0")).contains("number 1 of 2");
    assertThat(reordered.getJoinLong("user_orders", "/tasks/totalRows"))
        .isEqualTo(reorderedRows.size());
    assertThat(pinned.getJoinLong("user_orders", "/tasks/totalRows")).isEqualTo(150_000);
    assertThat(pipeline.readOutput()).isEqualTo(reorderedRows).hasSize(15_045);
  }

  @Test
  void keepsThrowingConditionAboveGuardingJoin() {
    TestPipeline pipeline =
        new TestPipeline(directory)
            .withParquet(
                "codes",
                "SELECT range AS id, if(range < 900, range::TEXT, 'none') AS code FROM range(1000)")
            .withParquet("valid", "SELECT range AS id FROM range(900)")
            .withParquet("numbers", "SELECT range AS n, range AS m FROM range(1000)")
            .withJoin("checked", join("codes", "valid").withKeys("id").withKind(JoinKind.SEMI))
            .withJoin(
                "joined",
                join("checked", "numbers")
                    .withKeyPair("id", "n")
                    .withCondition("bigint(code) + m >= 0"))
            .withFilter("result", "joined", "m > 889");

    pipeline.run(REWRITE_ALL_INPUTS).assertVerified();

    assertThat(pipeline.readOutput()).hasSize(10);
  }

  @ParameterizedTest
  @ValueSource(strings = {PROJECTION, WINDOW})
  void samplesByRowAndDetectsFaultsWhenKeyCannotBePushedDown(String intermediateQuery) {
    TestPipeline pipeline =
        createOrdersPipeline(joinUsers(), intermediateQuery, SELECT_ALL_REGIONS);
    RunOutcome run = pipeline.run(REWRITE_ALL_INPUTS).assertVerified();

    assertThat(run.getJoinText("shop_orders", "/verification/coverage/rangesOf")).isEqualTo("row");
    assertThat(run.getJoinLong("shop_orders", "/verification/rows")).isBetween(1_000L, 15_000L);
    assertThat(pipeline.queryOutput("count(*), count(name)")).containsExactly("150000|149970");
    for (UnaryOperator<SparkPlan> fault :
        List.of(
            Faults.repeatRows("shop_id", "if(id % 7 = 0, 0, 1)"),
            Faults.repeatRows("shop_id", "if(id % 7 = 0, 2, 1)"),
            Faults.changeColumn("shop_id", "name", "if(id % 7 = 0, '', name)"))) {
      RunOutcome faulty = Faults.runWith(fault, () -> pipeline.run(REWRITE_ALL_INPUTS));
      assertThat(faulty.exitCode()).as(faulty.err()).isEqualTo(3);
      assertThat(Path.of(faulty.getJoinText("shop_orders", "/verification/differences/file")))
          .content()
          .contains("\"name\"")
          .doesNotContain("anchor", "mortise$");
    }
  }

  @Test
  void alwaysComparesPinnedKeys() {
    TestPipeline pipeline =
        createOrdersPipeline(
            joinUsers().withVerifyRanges(1).withVerifyKeys("4001", "101..105"),
            PROJECTION,
            SELECT_ONE_REGION);

    assertThat(
            pipeline
                .run()
                .assertVerified()
                .getJoinLong("user_orders", "/verification/coverage/pinnedRows"))
        .isEqualTo(4 * 30);
    RunOutcome faulty =
        Faults.runWith(Faults.repeatRows("user_id", "if(id = 5103, 0, 1)"), pipeline::run);
    assertThat(faulty.exitCode()).isEqualTo(3);
    assertThat(faulty.getJoinLong("user_orders", "/verification/differences/missing")).isEqualTo(1);
  }

  @Test
  void rejectsPinnedKeyOfWrongType() {
    RunOutcome run =
        createOrdersPipeline(
                joinUsers().withVerifyRanges(1).withVerifyKeys("ten", "101..105"),
                PROJECTION,
                SELECT_ONE_REGION)
            .run();

    assertThat(run.err()).contains("'ten' is not a valid value for the first key, of type BIGINT");
  }

  @Test
  void detectsLossOfAllRowsThatSamplingColumnMapsToOneRange() {
    TestPipeline pipeline =
        new TestPipeline(directory)
            .withParquet(
                "f", "SELECT if(range % 2 = 0, NULL, range % 5000) AS k FROM range(150000)")
            .withParquet("a", "SELECT range AS id, range % 3 AS x FROM range(5000)")
            .withSql(
                "result",
                "SELECT a.x, b.x AS y, count(*) AS n FROM f LEFT JOIN a ON k = a.id LEFT JOIN a b"
                    + " ON k = b.id GROUP BY 1, 2");

    pipeline.run(REWRITE_ALL_INPUTS).assertVerified();
    RunOutcome faulty =
        Faults.runWith(
            Faults.repeatRows("k", "if(k IS NULL, 0, 1)"), () -> pipeline.run(REWRITE_ALL_INPUTS));
    assertThat(faulty.exitCode()).isEqualTo(3);
  }

  @Test
  void filtersAndVerifiesTwentyTablesOnOneKey() {
    String joins =
        IntStream.range(1, 20)
            .mapToObj(" JOIN t t%1$d ON t%1$d.k = t0.k"::formatted)
            .collect(joining());
    TestPipeline pipeline =
        new TestPipeline(directory)
            .withParquet("t", "SELECT range AS k, range % 100 AS v FROM range(20000)")
            .withSql("result", "SELECT count(*) AS n FROM t t0%s WHERE t19.v = 5".formatted(joins));

    pipeline.run(REWRITE_ALL_INPUTS).assertVerified();

    assertThat(pipeline.readOutput()).containsExactly("200");
  }
}
