package dev.mortise.spark.adaptive;

import static dev.mortise.fixtures.PlanFixture.getOnlyNode;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.PlanFixture;
import dev.mortise.join.Side;
import dev.mortise.spark.optimizer.JoinOptimizer;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastNestedLoopJoinExec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class InsertShuffleBeforeBroadcastTest {
  private static final String LARGE = "range(100000000)";

  /** Its bound is above the broadcast capacity, and its filter may drop any number of rows. */
  private static final String FILTERED = "(SELECT * FROM range(50000000) WHERE id < 10)";

  private final PlanFixture fixture =
      new PlanFixture()
          .withoutVerification()
          .withoutSkewHandling()
          .withConf("spark.mortise.fewestRowsToRewrite", Long.MAX_VALUE);

  @ParameterizedTest
  @EnumSource(Side.class)
  void shufflesOnlyBuildSideByJoinKeys(Side buildSide) {
    SparkPlan plan =
        planJoin(buildSide.select(FILTERED, LARGE), "=", buildSide.select(LARGE, FILTERED));

    BroadcastHashJoinExec join = (BroadcastHashJoinExec) applyRule(plan);

    ShuffleExchangeExec shuffle = getOnlyNode(ShuffleExchangeExec.class, join);
    assertThat(buildSide.select(join.left(), join.right())).isSameAs(shuffle);
    assertThat(shuffle.child()).isEqualTo(plan.children().apply(buildSide.select(0, 1)));
    assertThat(shuffle.outputPartitioning())
        .isEqualTo(new HashPartitioning(buildSide.select(join.leftKeys(), join.rightKeys()), 8));
  }

  @Test
  void shufflesBuildSideOfNestedLoopJoin() {
    BroadcastNestedLoopJoinExec join =
        (BroadcastNestedLoopJoinExec) applyRule(planJoin(LARGE, "<", FILTERED));

    assertThat(join.right()).isSameAs(getOnlyNode(ShuffleExchangeExec.class, join));
  }

  @Test
  void keepsBuildSideThatIsAlreadyShuffled() {
    SparkPlan shuffled = applyRule(planJoin(LARGE, "=", FILTERED));

    assertThat(applyRule(shuffled)).isEqualTo(shuffled);
  }

  @Test
  void keepsBroadcastThatIsKnownToFit() {
    SparkPlan plan = planJoin(LARGE, "=", "range(10)");

    assertThat(applyRule(plan)).isInstanceOf(BroadcastHashJoinExec.class).isEqualTo(plan);
  }

  @Test
  void keepsBroadcastThatSparkPlanned() {
    SparkPlan plan =
        fixture.toPhysical(
            fixture.optimize(
                "SELECT /*+ broadcast(b) */ * FROM %s a JOIN %s b ON a.id = b.id"
                    .formatted(LARGE, FILTERED)));

    assertThat(applyRule(plan)).isInstanceOf(BroadcastHashJoinExec.class).isEqualTo(plan);
  }

  private SparkPlan planJoin(String left, String operator, String right) {
    LogicalPlan plan =
        fixture.optimize(
            "SELECT * FROM %s a JOIN %s b ON a.id %s b.id".formatted(left, right, operator));
    return fixture.toPhysical(JoinOptimizer.optimize(plan, fixture.createContext()));
  }

  private SparkPlan applyRule(SparkPlan plan) {
    return fixture.applyRule(new InsertShuffleBeforeBroadcast(), plan);
  }
}
