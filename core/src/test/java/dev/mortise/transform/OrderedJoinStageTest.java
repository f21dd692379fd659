package dev.mortise.transform;

import static dev.mortise.fixtures.JoinBuilder.join;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.JoinBuilder;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestPipeline;
import dev.mortise.join.AsOfRule;
import dev.mortise.join.JoinKind;
import dev.mortise.join.Strategy;
import dev.mortise.spi.SortKey;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class OrderedJoinStageTest {
  private static final RangeOptions NETWORK = new RangeOptions("address", "first", "last", false);
  private TestPipeline tables;

  @BeforeEach
  void createTables(@TempDir Path directory) {
    tables =
        new TestPipeline(directory)
            .withSql(
                "trades",
                "FROM VALUES (1, 'A', 10), (2, 'A', 25), (3, 'B', 10), (4, 'A', NULL) AS t(id,"
                    + " symbol, at)")
            .withSql(
                "quotes",
                "FROM VALUES ('A', 10, 1, 100), ('A', 20, 1, 200), ('A', 20, 1, 200), ('A', 30, 1,"
                    + " 300), ('A', 30, 2, 301) AS t(symbol, quoted, sequence, price)");
  }

  private static JoinBuilder joinAsOf(AsOfRule.Direction direction, String... tieBreak) {
    return join("trades", "quotes")
        .withKeys("symbol")
        .withAsOf(
            new AsOfOptions(
                "at",
                "quoted",
                direction,
                Optional.empty(),
                false,
                Stream.of(tieBreak).map(SortKey::parse).toList()));
  }

  @Test
  void acceptsEqualDuplicatesAndTiesThatNoRowMatches() {
    tables
        .withJoin("result", joinAsOf(AsOfRule.Direction.BACKWARD).withKind(JoinKind.LEFT))
        .run()
        .assertVerified();

    assertThat(tables.queryOutput("id, price"))
        .containsExactly("1|100", "2|200", "3|NULL", "4|NULL");
  }

  @ParameterizedTest
  @CsvSource({
    "FORWARD, AUTO, differing right rows",
    "FORWARD, SORT_MERGE, differing right rows",
    "NEAREST, AUTO, equally near",
    "NEAREST, SORT_MERGE, equally near"
  })
  void failsOnTieBetweenDifferingRows(
      AsOfRule.Direction direction, Strategy strategy, String cause) {
    RunOutcome run = tables.withJoin("result", joinAsOf(direction).withStrategy(strategy)).run();

    assertThat(run.exitCode()).isEqualTo(3);
    assertThat(run.err())
        .contains("join 'result' has a tie for the left row at (A, 25)", cause, "tie-break");
    assertThat(tables.resolve("out")).doesNotExist();
  }

  @Test
  void appliesLaterFilterToMatchesAndNotToCandidates() {
    tables
        .withJoin("priced", joinAsOf(AsOfRule.Direction.BACKWARD))
        .withFilter("result", "priced", "price < 150 AND id < 4")
        .run()
        .assertVerified();

    assertThat(tables.queryOutput("id, price")).containsExactly("1|100");
  }

  @Test
  void joinsStageToItselfAndResultToItself() {
    tables
        .withJoin(
            "previous",
            join("trades", "trades")
                .withKeys("symbol")
                .withRightPrefix("previous_")
                .withAsOf(
                    new AsOfOptions(
                        "at",
                        "at",
                        AsOfRule.Direction.BACKWARD,
                        Optional.empty(),
                        true,
                        List.of())))
        .withSql(
            "result", "SELECT a.id, b.previous_id FROM previous a JOIN previous b USING (symbol)")
        .run()
        .assertVerified();

    assertThat(tables.readOutput()).containsExactly("2|1");
  }

  @Test
  void comparesDateWithTimestampAsStartOfDay() {
    tables
        .withSql("orders", "FROM VALUES (DATE '2025-03-01'), (DATE '2025-03-02') AS t(address)")
        .withSql(
            "versions",
            "FROM VALUES (1, TIMESTAMP '2025-02-01 00:00', TIMESTAMP '2025-03-01 08:00'), (2,"
                + " TIMESTAMP '2025-03-01 08:00', NULL) AS t(version, first, last)")
        .withJoin("result", join("orders", "versions").withRange(NETWORK))
        .run()
        .assertVerified();

    assertThat(tables.queryOutput("address, version"))
        .containsExactly("2025-03-01|1", "2025-03-02|2");
  }

  @ParameterizedTest
  @EnumSource(
      value = Strategy.class,
      names = {"AUTO", "SORT_MERGE"})
  void acceptsEmptySides(Strategy strategy) {
    TestPipeline emptySides =
        tables
            .withSql("no_quotes", "SELECT * FROM quotes WHERE price < 0")
            .withSql("no_trades", "SELECT * FROM trades WHERE id < 0");
    AsOfOptions asOf =
        new AsOfOptions(
            "at", "quoted", AsOfRule.Direction.NEAREST, Optional.empty(), false, List.of());
    emptySides
        .withJoin(
            "first",
            join("trades", "no_quotes")
                .withKeys("symbol")
                .withKind(JoinKind.LEFT)
                .withAsOf(asOf)
                .withStrategy(strategy))
        .withJoin(
            "second",
            join("no_trades", "quotes").withKeys("symbol").withAsOf(asOf).withStrategy(strategy))
        .withSql("result", "SELECT * FROM first UNION ALL SELECT * FROM second")
        .run()
        .assertVerified();

    assertThat(tables.queryOutput("id, price"))
        .containsExactly("1|NULL", "2|NULL", "3|NULL", "4|NULL");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "symbol | quoted | 1 | 'symbol' is STRING, but must be a number, a date or a timestamp",
        "at | quotd | 1 | 'quotes' has no column 'quotd'",
        "at | quoted | 5m | the columns are INT, so the tolerance must be a plain number"
      })
  void rejectsInvalidAsOfOptions(String left, String right, String tolerance, String message) {
    RunOutcome run =
        tables
            .withJoin(
                "result",
                join("trades", "quotes")
                    .withKeys("symbol")
                    .withAsOf(
                        new AsOfOptions(
                            left,
                            right,
                            AsOfRule.Direction.BACKWARD,
                            Optional.of(AsOfOptions.Distance.parse(tolerance)),
                            false,
                            List.of())))
            .run();

    assertThat(run.exitCode()).isEqualTo(2);
    assertThat(run.err()).contains(message);
  }

  @Test
  void rejectsFileNameAfterAsOfJoin() {
    RunOutcome run =
        tables
            .withJoin("priced", joinAsOf(AsOfRule.Direction.BACKWARD))
            .withSelect("result", "priced", "input_file_name() AS file")
            .run();

    assertThat(run.err()).contains("set file-column on the source instead");
  }
}
