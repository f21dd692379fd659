package dev.mortise.spark.adaptive;

import static dev.mortise.fixtures.PlanFixture.createPolicy;
import static dev.mortise.fixtures.PlanFixture.markJoins;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.PlanFixture;
import dev.mortise.join.Decision;
import dev.mortise.join.Side;
import dev.mortise.join.SkewOptions;
import dev.mortise.spark.optimizer.JoinOptimizer;
import dev.mortise.spark.query.JoinMarker;
import dev.mortise.spark.query.PlannedJoin;
import dev.mortise.spark.query.QueryContext;
import dev.mortise.spi.ByteSize;
import org.apache.spark.sql.catalyst.plans.logical.EmptyRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.junit.jupiter.api.Test;

class ReselectJoinStrategiesTest {
  private final PlanFixture fixture = new PlanFixture().withoutVerification();
  private final QueryContext context = fixture.createContext();

  @Test
  void broadcastsSideThatIsMeasuredBelowThreshold() {
    LogicalPlan result = applyRule(fixture.withFinishedShuffle(planJoin("id < 10"), Side.RIGHT));

    assertThat(getPlannedJoin().latestDecision.method()).isEqualTo(Decision.Method.BROADCAST);
    assertThat(JoinMarker.find(result).orElseThrow().measuresFirst()).isFalse();
    assertThat(fixture.toPhysical(result)).isInstanceOf(BroadcastHashJoinExec.class);
  }

  @Test
  void selectsSortMergeWhenSideIsMeasuredAboveThreshold() {
    LogicalPlan result = applyRule(fixture.withFinishedShuffle(planJoin("id < 900"), Side.RIGHT));

    assertThat(getPlannedJoin().latestDecision.method()).isEqualTo(Decision.Method.SORT_MERGE);
    assertThat(fixture.toPhysical(result)).isInstanceOf(SortMergeJoinExec.class);
  }

  @Test
  void removesInnerJoinWithEmptySide() {
    LogicalPlan result = applyRule(fixture.withFinishedShuffle(planJoin("id % 2 = 5"), Side.RIGHT));

    assertThat(result).isInstanceOf(EmptyRelation.class);
    assertThat(getPlannedJoin().emptySide).isEqualTo(Side.RIGHT);
    assertThat(getPlannedJoin().removedAsEmpty).isTrue();
  }

  @Test
  void keepsDecisionUntilShuffleFinishes() {
    LogicalPlan plan = fixture.withPendingShuffle(planJoin("id < 10"), Side.RIGHT);

    assertThat(applyRule(plan)).isEqualTo(plan);
    assertThat(getPlannedJoin().latestDecision).isSameAs(getPlannedJoin().initialDecision);
  }

  @Test
  void keepsJoinThatSparkPlanned() {
    LogicalPlan plan =
        fixture.withFinishedShuffle(fixture.optimize(formatJoin("id < 10")), Side.RIGHT);

    assertThat(applyRule(plan)).isEqualTo(plan);
  }

  private static String formatJoin(String rightFilter) {
    return "SELECT * FROM range(100000) a JOIN (SELECT * FROM range(1000) WHERE %s) b ON a.id = b.id"
        .formatted(rightFilter);
  }

  /** The bound of the right side is 48 KB, so it is measured first. */
  private LogicalPlan planJoin(String rightFilter) {
    LogicalPlan plan =
        markJoins(
            fixture.optimize(formatJoin(rightFilter)),
            "joined",
            createPolicy(ByteSize.parse("10KB"), SkewOptions.DEFAULT));
    LogicalPlan planned = JoinOptimizer.optimize(plan, context);
    assertThat(getPlannedJoin().initialDecision.method()).isEqualTo(Decision.Method.MEASURE_FIRST);
    return planned;
  }

  private PlannedJoin getPlannedJoin() {
    return context.listJoins().getFirst();
  }

  private LogicalPlan applyRule(LogicalPlan plan) {
    return fixture.applyRule(new ReselectJoinStrategies(), plan);
  }
}
