package dev.mortise.advice;

import static dev.mortise.fixtures.JoinBuilder.join;
import static dev.mortise.fixtures.TestPipeline.locateOption;
import static dev.mortise.fixtures.TestPipeline.locateStage;
import static dev.mortise.fixtures.TestRun.NO_VERIFY;
import static dev.mortise.fixtures.TestRun.withConf;
import static dev.mortise.join.SkewOptions.Mode.SPLIT;
import static dev.mortise.join.Strategy.SORT_MERGE;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.mortise.fixtures.JoinBuilder;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.TestPipeline;
import dev.mortise.fixtures.TestRun;
import dev.mortise.join.JoinKind;
import dev.mortise.join.SkewOptions;
import dev.mortise.spi.Input;
import dev.mortise.transform.JoinStage;
import dev.mortise.transform.RepartitionStage;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Provokes each performance problem. Advice that changes a skew option must also remove the
 * problem.
 */
class AdviceTest {
  @BeforeEach
  void requireSlowTests() {
    Servers.requireSlowTests();
  }

  private static final TestRun.Option TEN_PARTITIONS = withConf("spark.sql.shuffle.partitions", 10);
  private static final Pattern SKEW_CHANGE = Pattern.compile("set skew: \\{([a-z-]+): (\\w+)}");

  private TestPipeline tables;

  @BeforeEach
  void createTables(@TempDir Path directory) {
    tables =
        new TestPipeline(directory)
            .withSql(
                "facts",
                "SELECT id, md5(string(id)) AS payload, if(id % 2 = 0, 1, pmod(xxhash64(id),"
                    + " 20000)) AS a FROM range(0, 170000, 1, 6)")
            .withSql("alphas", "SELECT id AS a, id * 2 AS x FROM range(20000)");
  }

  private static JoinBuilder createSortMergeJoin(String left, String right) {
    return join(left, right).withKeys("a").withStrategy(SORT_MERGE);
  }

  private static JoinBuilder withSkewOption(JoinBuilder join, String option, String value) {
    return switch (option) {
      case "mode" -> join.withSkewMode(SkewOptions.Mode.valueOf(value.toUpperCase(Locale.ROOT)));
      case "threshold" -> join.withSkewThreshold(value);
      case "factor" -> join.withSkewFactor(Double.parseDouble(value));
      case "piece-size" -> join.withPieceSize(value);
      default -> throw new IllegalArgumentException("unknown skew option: " + option);
    };
  }

  /**
   * Asserts that exactly one advice has {@code cause}, and returns the change that it recommends.
   */
  private static String assertAdvice(
      RunOutcome run, String cause, String expectedFinding, Object expectedLocation) {
    JsonNode advice = run.getOnlyAdvice(cause);
    assertThat(advice.get("finding").asText()).contains(expectedFinding);
    assertThat(advice.get("location").asText()).isEqualTo(expectedLocation.toString());
    return advice.get("change").asText();
  }

  @ParameterizedTest(name = "{5}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          facts  | alphas | FULL  | mode       | split | never splits that side of a full
          alphas | facts  | LEFT  | mode       | split | never splits that side of a left
          facts  | alphas | INNER | threshold  | 256MB | under the skew threshold
          facts  | alphas | INNER | factor     | 50    | within the skew factor
          facts  | alphas | INNER | piece-size | 64MB  | fits in one piece
          facts  | alphas | INNER | mode       | off   | skew handling is off
          single | alphas | INNER | mode       | split | one task read nearly all
          ranked | alphas | INNER | mode       | split | already partitioned the rows
          some   | others | INNER | mode       | split | hot on both sides
          """)
  void recommendsChangeThatRemovesStraggler(
      String left,
      String right,
      JoinKind kind,
      String option,
      String value,
      String expectedFinding) {
    TestPipeline inputs =
        tables
            .withSql(
                "single",
                "SELECT id, md5(string(id)) AS payload, if(id % 2 = 0, 1, id % 20000) AS a FROM"
                    + " range(0, 170000, 1, 1)")
            .withSql("ranked", "SELECT *, max(id) OVER (PARTITION BY a) AS last FROM facts")
            .withSql("some", "SELECT id, if(id % 50 = 0, 1, id) AS a FROM range(0, 20000, 1, 4)")
            .withSql(
                "others", "SELECT id AS x, if(id % 50 = 0, 1, id) AS a FROM range(0, 20000, 1, 4)");
    RunOutcome run =
        inputs
            .withJoin(
                "result",
                withSkewOption(createSortMergeJoin(left, right).withKind(kind), option, value))
            .run(TEN_PARTITIONS);

    String change =
        assertAdvice(run, "straggler", expectedFinding, locateOption("result", "skew." + option));
    Matcher recommended = SKEW_CHANGE.matcher(change);
    assertThat(recommended.matches()).as(change).isTrue();
    RunOutcome changed =
        inputs
            .withJoin(
                "result",
                withSkewOption(
                    createSortMergeJoin(left, right).withKind(kind),
                    recommended.group(1),
                    recommended.group(2)))
            .run(TEN_PARTITIONS, NO_VERIFY);

    assertThat(changed.listAdvice("straggler")).isEmpty();
    assertThat(changed.getJoinLong("result", "/tasks/maxRows"))
        .isLessThan(run.getJoinLong("result", "/tasks/maxRows") * 3 / 4);
  }

  @Test
  void recommendsForceBelowAggregateOnJoinKey() {
    RunOutcome run =
        tables
            .withJoin("joined", createSortMergeJoin("facts", "alphas").withForceSplit(false))
            .withAggregate("result", "joined", List.of("a"), "max(payload) AS last")
            .run(TEN_PARTITIONS, NO_VERIFY);

    assertThat(
            assertAdvice(run, "straggler", "another shuffle", locateOption("joined", "skew.force")))
        .isEqualTo("set skew: {force: true}");
  }

  @Test
  void recommendsRemovingRepartitionOnJoinKey() {
    RunOutcome run =
        tables
            .withTransform(
                "repartitioned",
                "facts",
                RepartitionStage.class,
                new RepartitionStage.Options(new Input("facts"), Optional.of(10), List.of("a")))
            .withJoin("result", createSortMergeJoin("repartitioned", "alphas").withSkewMode(SPLIT))
            .run(TEN_PARTITIONS, NO_VERIFY);

    assertThat(
            assertAdvice(run, "straggler", "the pipeline requested", locateStage("repartitioned")))
        .contains("remove the repartition");
  }

  @Test
  void reportsAveragedBlockSizesAbove2000Partitions() {
    String key = "spark.sql.shuffle.partitions";
    RunOutcome run =
        tables
            .withJoin("result", createSortMergeJoin("facts", "alphas").withSkewMode(SPLIT))
            .run(withConf(key, 2001), NO_VERIFY);

    assertThat(assertAdvice(run, "straggler", "above 2,000", key))
        .contains("accurateBlockSkewedFactor");
  }

  @Test
  void reportsDisabledSkewJoinSetting() {
    String key = "spark.sql.adaptive.skewJoin.enabled";
    RunOutcome run =
        tables
            .withSql("result", "SELECT /*+ MERGE(alphas) */ * FROM facts JOIN alphas USING (a)")
            .run(withConf(key, false), NO_VERIFY);

    assertThat(assertAdvice(run, "straggler", "is disabled", key))
        .contains("skewJoin.enabled: true");
  }

  @Test
  void reportsSpill() {
    RunOutcome run =
        tables
            .withSql(
                "result",
                "SELECT *, lag(payload) OVER (PARTITION BY a ORDER BY id) AS last FROM facts")
            .run(withConf("spark.sql.windowExec.buffer.spill.threshold", 10_000), NO_VERIFY);

    assertThat(assertAdvice(run, "spill", "MB to disk", locateStage("out")))
        .contains("spark.sql.shuffle.partitions");
  }

  @Test
  void reportsRowExplosionUnlessCardinalityIsDeclared() {
    TestPipeline input = tables.withSql("some", "SELECT id % 10 AS a FROM range(2000)");
    JoinBuilder selfJoin = join("some", "some").withKeys("a");

    RunOutcome undeclared = input.withJoin("result", selfJoin).run(NO_VERIFY);
    RunOutcome declared =
        input
            .withJoin("result", selfJoin.withCardinality(JoinStage.Cardinality.MANY_TO_MANY))
            .run(NO_VERIFY);

    assertThat(
            assertAdvice(
                undeclared,
                "row-explosion",
                "produced 400,000 rows from 4,000 input rows",
                locateOption("result", "keys")))
        .contains("expect: many-to-one");
    assertThat(declared.listAdvice("row-explosion")).isEmpty();
  }

  @Test
  void reportsBroadcastNearThreshold() {
    RunOutcome run =
        tables
            .withJoin(
                "result", join("facts", "alphas").withKeys("a").withBroadcastThreshold("1200KB"))
            .run(NO_VERIFY);

    assertThat(
            assertAdvice(
                run,
                "broadcast-near-limit",
                "of the 1.2 MB allowed",
                locateOption("result", "broadcast-threshold")))
        .isEqualTo("set broadcast-threshold: 3MB");
  }

  @Test
  void reportsNothingForUniformDuplicatesAndCrossJoin() {
    RunOutcome run =
        tables
            .withSql("some", "SELECT id % 2000 AS a FROM range(20000)")
            .withSql("few", "SELECT id AS b FROM range(400)")
            .withJoin("joined", createSortMergeJoin("some", "some"))
            .withSql("result", "SELECT a FROM joined UNION ALL SELECT x.b + y.b FROM few x, few y")
            .run()
            .assertVerified();

    assertThat(run.report().get("advice")).isEmpty();
  }

  static Stream<JoinBuilder> listBalancedJoins() {
    return Stream.of(
        join("facts", "alphas").withKeys("a"),
        createSortMergeJoin("facts", "alphas"),
        createSortMergeJoin("uniform", "alphas"),
        join("uniform", "alphas").withKeys("a").withKind(JoinKind.FULL));
  }

  @ParameterizedTest
  @MethodSource("listBalancedJoins")
  void reportsNothingForBalancedJoin(JoinBuilder join) {
    RunOutcome run =
        tables
            .withSql(
                "uniform",
                "SELECT md5(string(id)) AS payload, id % 20000 AS a FROM range(0, 170000, 1, 6)")
            .withJoin("result", join)
            .run()
            .assertVerified();

    assertThat(run.report().get("advice")).isEmpty();
  }
}
