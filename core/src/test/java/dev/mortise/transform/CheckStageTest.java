package dev.mortise.transform;

import static dev.mortise.transform.CheckRule.Action.FAIL;
import static dev.mortise.transform.CheckRule.Action.QUARANTINE;
import static dev.mortise.transform.CheckRule.Action.WARN;
import static dev.mortise.transform.TransformFixture.INPUT;
import static dev.mortise.transform.TransformFixture.SPARK;
import static dev.mortise.transform.TransformFixture.collectRows;
import static dev.mortise.transform.TransformFixture.createTester;
import static dev.mortise.transform.TransformFixture.queryOracle;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import dev.mortise.spi.ColumnPairs;
import dev.mortise.spi.Input;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SqlExpression;
import dev.mortise.spi.StageContext;
import dev.mortise.testing.StageTester;
import java.lang.reflect.Proxy;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class CheckStageTest {
  private final CheckStage stage = new CheckStage(Clock.fixed(Instant.EPOCH, ZoneOffset.UTC));
  private final StageTester tester =
      createTester().input("known", SPARK.sql("FROM VALUES ('a'), ('a') AS known(name)"));

  /** The optional components of a {@link CheckRule}. */
  static final class RuleBuilder {
    List<String> notNull = List.of();
    List<String> unique = List.of();
    CheckRule.Range range;
    CheckRule.Accepted accepted;
    CheckRule.References references;
    CheckRule.RowCount rowCount;
    SqlExpression condition;
    Long maxCount;
    Double maxRatio;
  }

  @AfterEach
  void closeTester() {
    tester.close();
  }

  static Stream<Arguments> listRowTests() {
    return Stream.of(
        createCase(
            "not-null", rule -> rule.notNull = List.of("k", "code"), "k IS NULL OR code IS NULL"),
        createCase("unique", rule -> rule.unique = List.of("k", "n"), "id IN (3, 4)"),
        createCase(
            "range",
            rule -> rule.range = new CheckRule.Range("n", Optional.of("10"), Optional.of("29")),
            "n < 10 OR n > 29"),
        createCase(
            "accepted",
            rule -> rule.accepted = new CheckRule.Accepted("code", List.of("007", "8")),
            "code NOT IN ('007', '8')"),
        createCase(
            "references",
            rule ->
                rule.references =
                    new CheckRule.References(
                        new Input("known"),
                        new ColumnPairs(List.of(new ColumnPairs.Pair("k", "name")))),
            "k <> 'a'"),
        createCase(
            "condition",
            rule -> rule.condition = new SqlExpression("n > 5"),
            "n IS NULL OR n <= 5"));
  }

  @ParameterizedTest
  @MethodSource("listRowTests")
  void failsWithCountOfFailingRows(Consumer<RuleBuilder> test, String failurePredicate) {
    int expectedCount = queryOracle("FROM t WHERE " + failurePredicate).size();

    assertThatThrownBy(() -> check(createRule("rule", FAIL, test)))
        .isInstanceOfSatisfying(
            MortiseException.class,
            failure -> assertThat(failure.kind()).isEqualTo(MortiseException.Kind.CHECK_FAILED))
        .hasMessageContaining("rule: " + expectedCount + " of 6 rows fail");
  }

  @ParameterizedTest
  @MethodSource("listRowTests")
  void quarantinesWarnsAndToleratesFailingRows(
      Consumer<RuleBuilder> test, String failurePredicate) {
    List<String> expectedRejected =
        queryOracle("SELECT *, 'rule' FROM t WHERE " + failurePredicate);
    CheckStage.Options options =
        new CheckStage.Options(
            INPUT,
            List.of(
                createRule("rule", QUARANTINE, test),
                createRule("noted", WARN, test),
                createRule("tolerated", FAIL, test.andThen(rule -> rule.maxCount = 4L))));
    List<String> notes = new ArrayList<>();

    Dataset<Row> result =
        tester.apply((_, context) -> stage.apply(options, recordNotes(context, notes)), options);

    assertThat(notes)
        .containsExactly(
            "rule: " + expectedRejected.size() + " rows are quarantined",
            "WARNING, noted: " + expectedRejected.size() + " of 6 rows fail");
    assertThat(tester.counts()).containsEntry("tolerated", (long) expectedRejected.size());
    assertThat(collectRows(tester.output("rejected"))).isEqualTo(expectedRejected);
    assertThat(collectRows(result))
        .isEqualTo(queryOracle("FROM t WHERE (" + failurePredicate + ") IS NOT TRUE"));
  }

  @Test
  void reportsExceededRatioAndRowCountTogether() {
    CheckRule ratio =
        createRule(
            "ratio",
            QUARANTINE,
            rule -> {
              rule.notNull = List.of("k");
              rule.maxRatio = 0.3;
            });
    CheckRule rowCount =
        createRule(
            "size", FAIL, rule -> rule.rowCount = new CheckRule.RowCount(7, Optional.empty()));

    assertThatThrownBy(() -> check(ratio, rowCount))
        .hasMessageContainingAll("2 of 6 rows fail, above max-ratio: 0.3", "there are 6 rows");
  }

  @Test
  void rejectsNumericRangeOnStringColumn() {
    CheckRule range =
        createRule(
            "range",
            FAIL,
            rule -> rule.range = new CheckRule.Range("code", Optional.empty(), Optional.of("100")));

    assertThatThrownBy(() -> check(range))
        .isInstanceOf(OptionException.class)
        .hasMessageContaining("'code' is STRING");
  }

  private Dataset<Row> check(CheckRule... rules) {
    return tester.apply(stage, new CheckStage.Options(INPUT, List.of(rules)));
  }

  private static Arguments createCase(
      String name, Consumer<RuleBuilder> test, String failurePredicate) {
    return argumentSet(name, test, failurePredicate);
  }

  private static CheckRule createRule(
      String name, CheckRule.Action onFail, Consumer<RuleBuilder> configure) {
    RuleBuilder rule = new RuleBuilder();
    configure.accept(rule);
    return new CheckRule(
        Optional.of(name),
        rule.notNull,
        rule.unique,
        Optional.ofNullable(rule.range),
        Optional.ofNullable(rule.accepted),
        Optional.ofNullable(rule.references),
        Optional.ofNullable(rule.rowCount),
        Optional.ofNullable(rule.condition),
        onFail,
        Optional.ofNullable(rule.maxCount),
        Optional.ofNullable(rule.maxRatio));
  }

  private static StageContext recordNotes(StageContext context, List<String> notes) {
    return (StageContext)
        Proxy.newProxyInstance(
            StageContext.class.getClassLoader(),
            new Class<?>[] {StageContext.class},
            (_, method, arguments) -> {
              if (method.getName().equals("note")) {
                notes.add((String) arguments[0]);
              }
              return method.invoke(context, arguments);
            });
  }
}
