package dev.mortise.spark.optimizer;

import static dev.mortise.fixtures.PlanFixture.listNodes;
import static dev.mortise.spark.compat.Scala.list;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.PlanFixture;
import dev.mortise.spark.query.JoinMarker;
import dev.mortise.spark.query.QueryContext;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JoinOptimizerTest {
  private final PlanFixture fixture = new PlanFixture();

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM range(10) a JOIN range(20) b ON a.id = b.id",
        "SELECT * FROM range(2000000) a JOIN range(10) b ON a.id = b.id JOIN range(20) c ON a.id ="
            + " c.id",
        "SELECT * FROM range(2000000) a FULL JOIN range(10) b ON a.id = b.id LEFT JOIN range(20) c"
            + " ON a.id = c.id",
        "SELECT * FROM (SELECT * FROM range(10) LIMIT 3) a CROSS JOIN range(20) b",
        "SELECT (SELECT count(*) FROM range(10) a JOIN range(20) b ON a.id = b.id)"
      })
  void plansEveryJoinAndLeavesNoJoinRoot(String sql) {
    LogicalPlan plan = fixture.optimize(sql);
    assertThat(JoinOptimizer.hasUnplannedJoins(plan)).isTrue();

    LogicalPlan result =
        JoinOptimizer.optimize(plan, fixture.withoutSkewHandling().createContext());

    assertThat(listNodes(JoinRoot.class, result)).isEmpty();
    assertThat(listNodes(Join.class, result))
        .hasSameSizeAs(listNodes(Join.class, plan))
        .allSatisfy(join ->
            assertThat(JoinMarker.find(join).flatMap(JoinMarker::findPlannedJoin)).isPresent());
    assertThat(list(result.output())).isEqualTo(list(plan.output()));
    assertThat(JoinOptimizer.hasUnplannedJoins(result)).isFalse();
  }

  @Test
  void plansCopiesOfReorderedGroupIdentically() {
    String group =
        "SELECT * FROM (SELECT id a, id % 1000 b FROM range(2000000)) JOIN range(500) x ON a = x.id"
            + " JOIN (SELECT * FROM range(1000) WHERE id % 100 = 3) y ON b = y.id";
    QueryContext context = fixture.createContext();

    LogicalPlan result =
        JoinOptimizer.optimize(fixture.optimize(group + " UNION ALL " + group), context);

    assertThat(context.listJoins())
        .hasSize(2)
        .allSatisfy(join ->
            assertThat(join.rewrites).singleElement().asString().startsWith("ran as number"));
    assertThat(result.children().head().sameResult(result.children().last())).isTrue();
  }

  @Test
  void keepsPlanWithoutJoins() {
    LogicalPlan plan = fixture.optimize("SELECT count(*) FROM range(10)");

    assertThat(JoinOptimizer.hasUnplannedJoins(plan)).isFalse();
    assertThat(JoinOptimizer.optimize(plan, fixture.createContext())).isEqualTo(plan);
  }
}
