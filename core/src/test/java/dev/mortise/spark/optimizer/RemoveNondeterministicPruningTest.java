package dev.mortise.spark.optimizer;

import static dev.mortise.spark.compat.Scala.seq;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.PlanFixture;
import dev.mortise.spark.compat.Expressions;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Option;

class RemoveNondeterministicPruningTest {
  private final PlanFixture fixture = new PlanFixture();

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM range(10) LIMIT 3",
        "SELECT * FROM range(10) WHERE rand() < 0.5",
        "SELECT first(id) FROM range(10) GROUP BY id % 3"
      })
  void removesPruningByNondeterministicKeys(String buildQuery) {
    Filter plan = createPrunedScan(buildQuery);

    assertThat(applyRule(plan)).isEqualTo(new Filter(Expressions.TRUE, plan.child()));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM range(10) WHERE id > 3",
        "SELECT id % 3, first(id) FROM range(10) GROUP BY id % 3"
      })
  void keepsPruningByExactKeys(String buildQuery) {
    Filter plan = createPrunedScan(buildQuery);

    assertThat(applyRule(plan)).isEqualTo(plan);
  }

  /** Prunes a scan by the first column of {@code buildQuery}. */
  private Filter createPrunedScan(String buildQuery) {
    LogicalPlan scan = fixture.optimize("SELECT * FROM range(100)");
    LogicalPlan build = fixture.optimize(buildQuery);
    return new Filter(
        new DynamicPruningSubquery(
            scan.output().head(),
            build,
            seq(List.of(build.output().head())),
            seq(List.of(0)),
            false,
            NamedExpression.newExprId(),
            Option.empty(),
            Option.empty()),
        scan);
  }

  private LogicalPlan applyRule(LogicalPlan plan) {
    return new RemoveNondeterministicPruning().apply(plan, fixture.createContext());
  }
}
