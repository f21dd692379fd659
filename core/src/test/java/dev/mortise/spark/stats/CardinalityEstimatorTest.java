package dev.mortise.spark.stats;

import static dev.mortise.fixtures.PlanFixture.getOnlyNode;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.PlanFixture;
import dev.mortise.join.Side;
import dev.mortise.join.SideSize;
import dev.mortise.join.SideSize.Certainty;
import dev.mortise.spark.compat.Expressions;
import java.nio.file.Path;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Limit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CardinalityEstimatorTest {
  private static final PlanFixture FIXTURE = new PlanFixture();

  private final CardinalityEstimator estimator = new CardinalityEstimator(new ParquetFooters());

  @BeforeAll
  static void createSales(@TempDir Path directory) {
    Path file = directory.resolve("sales.parquet");
    Oracle.writeParquet("SELECT id, id % 50 AS store FROM range(10000) t(id)", file);
    FIXTURE.createParquetView("sales", "id BIGINT, store BIGINT", file);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          # query | bound | certainty | expected row count
          SELECT * FROM range(100) | 100 | KNOWN | 100
          VALUES (1), (2), (3) | 3 | KNOWN | 3
          SELECT * FROM sales | 10000 | KNOWN | 10000
          SELECT * FROM sales ORDER BY store | 10000 | KNOWN | 10000
          SELECT * FROM sales WHERE store IS NOT NULL | 10000 | KNOWN | 10000
          SELECT * FROM sales WHERE store = 7 | 10000 | UPPER_BOUND | 200
          SELECT * FROM sales WHERE id >= 7500 | 10000 | UPPER_BOUND | 2500
          SELECT count(*) FROM sales | 1 | KNOWN | 1
          SELECT store, count(*) FROM sales GROUP BY store | 10000 | UPPER_BOUND | 50
          SELECT DISTINCT store, id FROM sales | 10000 | UPPER_BOUND | 10000
          SELECT id FROM sales UNION ALL SELECT * FROM range(100) | 10100 | KNOWN | 10100
          SELECT id FROM sales WHERE store = 7 UNION ALL SELECT * FROM range(100) | 10100 | UPPER_BOUND | 300
          SELECT * FROM range(100) CROSS JOIN range(20) | 2000 | ESTIMATED | 2000
          SELECT * FROM sales a JOIN sales b ON a.store = b.store | 10000 | ESTIMATED | 2000000
          SELECT explode(array(id, store)) FROM sales | 10000 | ESTIMATED | 10000
          """)
  void estimatesOperator(String sql, double bound, Certainty certainty, double expectedRowCount) {
    assertEstimate(FIXTURE.optimize(sql), bound, certainty, expectedRowCount);
  }

  /** The right side is expected to have one of the 50 stores. */
  @ParameterizedTest
  @CsvSource({
    "INNER, ESTIMATED, 200",
    "LEFT, ESTIMATED, 10000",
    "RIGHT, ESTIMATED, 200",
    "FULL, ESTIMATED, 10000",
    "SEMI, UPPER_BOUND, 200",
    "ANTI, UPPER_BOUND, 10000"
  })
  void estimatesJoinByType(String type, Certainty certainty, double expectedRowCount) {
    LogicalPlan plan =
        FIXTURE.optimize(
            "SELECT * FROM sales %s JOIN (SELECT * FROM range(50) WHERE id = 7) s ON store = s.id"
                .formatted(type));

    assertEstimate(plan, 10_000, certainty, expectedRowCount);
  }

  @ParameterizedTest
  @CsvSource({"10, 10", "20000, 10000"})
  void boundsRowCountByLimit(int limit, double bound) {
    SideSize size = estimator.estimateSize(FIXTURE.optimize("SELECT * FROM sales LIMIT " + limit));

    assertThat(size).isEqualTo(new SideSize(bound, bound * 24, Certainty.UPPER_BOUND, 1));
  }

  @Test
  void keepsVariableLengthBytesOfInputUnderLimit() {
    LogicalPlan strings = FIXTURE.optimize("VALUES ('a'), ('b'), ('c'), (repeat('d', 397))");
    LogicalPlan limited = (LogicalPlan) Limit.apply(Expressions.literal(1), strings);

    // A row has 16 fixed bytes, and a string has 4 bytes of padding on average.
    assertThat(estimator.estimateSize(strings).rowBytes()).isEqualTo(4 * 16 + 400 + 4 * 4);
    assertThat(estimator.estimateSize(limited).rowBytes()).isEqualTo(16 + 400 + 4 * 4);
  }

  @Test
  void hasNoBoundForComputedString() {
    assertEstimate(
        FIXTURE.optimize("SELECT repeat('a', int(id)) FROM range(100)"),
        100,
        Certainty.ESTIMATED,
        100);
  }

  @Test
  void appliesRecordedRowCountToExpectedValueOnly() {
    LogicalPlan plan = FIXTURE.optimize("SELECT id FROM sales WHERE store = 7");

    estimator.recordRowCount(getOnlyNode(Filter.class, plan), 5);

    assertEstimate(plan, 10_000, Certainty.UPPER_BOUND, 5);
    assertThat(estimator.estimateSize(plan).selectivity()).isEqualTo(5.0 / 10_000);
  }

  @Test
  void measuresFinishedShuffle() {
    LogicalPlan join =
        FIXTURE.optimize(
            "SELECT * FROM range(100) a JOIN (SELECT * FROM range(1000) WHERE id < 10) b ON a.id ="
                + " b.id");

    LogicalPlan stage = FIXTURE.withFinishedShuffle(join, Side.RIGHT).children().last();

    assertThat(estimator.estimateSize(stage)).isEqualTo(new SideSize(10, 160, Certainty.MEASURED));
    assertThat(estimator.estimateRows(stage).rowCount()).isEqualTo(10);
  }

  private void assertEstimate(
      LogicalPlan plan, double bound, Certainty certainty, double expectedRowCount) {
    SideSize size = estimator.estimateSize(plan);
    assertThat(size.rowCount()).as("bound").isEqualTo(bound);
    assertThat(size.certainty()).isEqualTo(certainty);
    assertThat(estimator.estimateRows(plan).rowCount())
        .as("expected row count")
        .isCloseTo(expectedRowCount, within(1e-6));
  }
}
