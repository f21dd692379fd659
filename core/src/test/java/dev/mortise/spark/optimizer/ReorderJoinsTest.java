package dev.mortise.spark.optimizer;

import static dev.mortise.fixtures.PlanFixture.createPolicy;
import static dev.mortise.fixtures.PlanFixture.listNodes;
import static dev.mortise.fixtures.PlanFixture.listRangeSizes;
import static dev.mortise.fixtures.PlanFixture.markJoins;
import static dev.mortise.spark.compat.Scala.list;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.PlanFixture;
import dev.mortise.join.SkewOptions;
import dev.mortise.join.Strategy;
import dev.mortise.spark.query.QueryContext;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.api.Test;

class ReorderJoinsTest {
  private static final String FACTS =
      "SELECT * FROM (SELECT id a, id % 1000 b FROM range(2000000))";
  private static final String LOOKUP_JOIN = " JOIN range(500) lookup ON a = lookup.id";
  private static final String SELECTIVE_INPUT =
      " JOIN (SELECT * FROM range(1000) WHERE id % 100 = 3) selective";
  private static final String SELECTIVE_JOIN = SELECTIVE_INPUT + " ON b = selective.id";

  private final PlanFixture fixture = new PlanFixture();

  @Test
  void movesSelectiveJoinFirst() {
    LogicalPlan plan = fixture.optimize(FACTS + LOOKUP_JOIN + SELECTIVE_JOIN);
    assertThat(listRangeSizes(plan)).containsExactly(2_000_000, 500, 1000);

    LogicalPlan result = applyRules(plan);

    assertThat(listRangeSizes(result)).containsExactly(2_000_000, 1000, 500);
    assertThat(list(result.output())).isEqualTo(list(plan.output()));
    assertThat(JoinGroup.listNotes(listNodes(Join.class, result).getLast()))
        .singleElement()
        .asString()
        .startsWith("ran as number 1 of 2 adjacent joins, not 2");
  }

  @Test
  void keepsOrderWhenSelectiveJoinIsFirst() {
    assertOrderUnchanged(fixture.optimize(FACTS + SELECTIVE_JOIN + LOOKUP_JOIN));
  }

  @Test
  void keepsJoinAboveInputThatItsConditionReads() {
    assertOrderUnchanged(
        fixture.optimize(FACTS + LOOKUP_JOIN + SELECTIVE_INPUT + " ON lookup.id = selective.id"));
  }

  @Test
  void keepsOrderWhenConditionCanThrow() {
    assertOrderUnchanged(
        fixture.optimize(FACTS + LOOKUP_JOIN + SELECTIVE_INPUT + " ON 1000 DIV b = selective.id"));
  }

  @Test
  void keepsOrderOfJoinsWithOptions() {
    assertOrderUnchanged(
        markJoins(
            fixture.optimize(FACTS + LOOKUP_JOIN + SELECTIVE_JOIN),
            "joined",
            createPolicy(Strategy.SORT_MERGE, SkewOptions.DEFAULT)));
  }

  @Test
  void keepsOrderBelowMinimumRowCount() {
    fixture.withConf("spark.mortise.fewestRowsToRewrite", 2_000_001);

    assertOrderUnchanged(fixture.optimize(FACTS + LOOKUP_JOIN + SELECTIVE_JOIN));
  }

  private void assertOrderUnchanged(LogicalPlan plan) {
    assertThat(listRangeSizes(applyRules(plan))).isEqualTo(listRangeSizes(plan));
  }

  private LogicalPlan applyRules(LogicalPlan plan) {
    QueryContext context = fixture.createContext();
    return new ReorderJoins().apply(new MarkJoinRoots().apply(plan, context), context);
  }
}
