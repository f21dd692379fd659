package dev.mortise.spark.optimizer;

import static dev.mortise.fixtures.PlanFixture.getOnlyNode;
import static dev.mortise.fixtures.PlanFixture.listNodes;
import static dev.mortise.fixtures.PlanFixture.listRangeSizes;
import static dev.mortise.spark.compat.Scala.list;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.PlanFixture;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationRef;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.WithCTE;
import org.junit.jupiter.api.Test;

class InlineCommonTablesTest {
  private final PlanFixture fixture = new PlanFixture();

  @Test
  void replacesEachReferenceWithItsDefinition() {
    LogicalPlan plan =
        fixture.analyze(
            "WITH t AS (SELECT id, rand() r FROM range(10)) SELECT * FROM t a JOIN t b ON a.id ="
                + " b.id");
    assertThat(listNodes(CTERelationRef.class, plan)).hasSize(2);

    LogicalPlan result = new InlineCommonTables().apply(plan, fixture.createContext());

    assertThat(listNodes(CTERelationRef.class, result)).isEmpty();
    assertThat(listNodes(WithCTE.class, result)).isEmpty();
    assertThat(listRangeSizes(getOnlyNode(Join.class, result))).containsExactly(10, 10);
    assertThat(list(result.output())).isEqualTo(list(plan.output()));
  }

  @Test
  void keepsPlanWithoutCommonTables() {
    LogicalPlan plan =
        fixture.optimize("SELECT * FROM range(10) a JOIN range(20) b ON a.id = b.id");

    assertThat(new InlineCommonTables().apply(plan, fixture.createContext())).isEqualTo(plan);
  }
}
