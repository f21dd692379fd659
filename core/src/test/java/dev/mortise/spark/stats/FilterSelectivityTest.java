package dev.mortise.spark.stats;

import static dev.mortise.fixtures.PlanFixture.getOnlyNode;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.mortise.fixtures.PlanFixture;
import dev.mortise.spark.compat.Expressions;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FilterSelectivityTest {
  private static final double ROW_COUNT = 100_000;

  private final PlanFixture fixture = new PlanFixture();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          age = 5L                  | 0.01
          age <=> 5L                | 0.01
          age IN (1L, 2L, 3L)       | 0.03
          age <= 24L                | 0.25
          age >= 90L                | 0.1
          age >= 50L AND age <= 59L | 0.1
          age >= 500L               | 0
          age <= 500L               | 1
          code = 1L                 | 0.05
          name = 'a'                | 0.1
          name LIKE 'a%'            | 0.1
          name IS NOT NULL          | 1
          age = 5L AND code = 1L    | 0.0005
          age = 5L OR code = 1L     | 0.06
          age <= 79L OR age >= 20L  | 1
          NOT age = 5L              | 0.99
          NOT age <= 500L           | 0.1
          code > 3L                 | 0.5
          age = code                | 0.5
          """)
  void estimatesSelectivity(String condition, double expectedSelectivity) {
    assertThat(applyFilter(condition).rowCount() / ROW_COUNT)
        .isCloseTo(expectedSelectivity, within(1e-9));
  }

  @Test
  void narrowsRangeAndKeepsDomains() {
    RowEstimate estimate = applyFilter("age >= 50L AND age <= 59L");

    assertThat(estimate.ranges().values()).containsExactly(new ValueRange(50, 59));
    assertThat(estimate.domains().values()).containsExactlyInAnyOrder(100.0, 20.0);
  }

  @Test
  void keepsRangeUnderDisjunction() {
    assertThat(applyFilter("age >= 50L OR code = 1L").ranges().values())
        .containsExactly(new ValueRange(0, 99));
  }

  /** {@code age} is in 0..99, {@code code} has 20 values, and {@code name} has no statistics. */
  private RowEstimate applyFilter(String condition) {
    Filter filter =
        getOnlyNode(
            Filter.class,
            fixture.analyze(
                "SELECT * FROM VALUES (0L, 0L, '') t(age, code, name) WHERE " + condition));
    ExprId age = filter.output().apply(0).exprId();
    ExprId code = filter.output().apply(1).exprId();
    RowEstimate input =
        new RowEstimate(
            ROW_COUNT, Map.of(age, 100.0, code, 20.0), Map.of(age, new ValueRange(0, 99)));
    return FilterSelectivity.applyFilter(Expressions.splitConjuncts(filter.condition()), input);
  }
}
