package dev.mortise.spark.adaptive;

import static dev.mortise.fixtures.PlanFixture.createPolicy;
import static dev.mortise.fixtures.PlanFixture.getOnlyNode;
import static dev.mortise.fixtures.PlanFixture.markJoins;
import static dev.mortise.spark.compat.Scala.list;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.PlanFixture;
import dev.mortise.join.Side;
import dev.mortise.join.SkewObstacle;
import dev.mortise.join.SkewOptions;
import dev.mortise.join.Strategy;
import dev.mortise.spark.optimizer.JoinOptimizer;
import dev.mortise.spark.query.PlannedJoin;
import dev.mortise.spark.query.QueryContext;
import dev.mortise.spi.ByteSize;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.junit.jupiter.api.Test;

class SplitSkewedPartitionsTest {
  private static final String SKEWED_KEY = "if(id % 10 = 0, id, 0)";
  private static final int MAP_TASK_COUNT = 2;
  private static final String SKEWED_JOIN = formatJoin(SKEWED_KEY, MAP_TASK_COUNT);
  private static final String AGGREGATE_BY_KEY =
      "SELECT k, sum(payload) FROM (%s) GROUP BY k".formatted(SKEWED_JOIN);

  private final PlanFixture fixture = new PlanFixture().withoutVerification();
  private final QueryContext context = fixture.createContext();

  @Test
  void splitsSkewedPartitionBetweenMapTasks() {
    SortMergeJoinExec join =
        getOnlyNode(
            SortMergeJoinExec.class, applyRule(planShuffledJoin(SKEWED_JOIN, Optional.empty())));

    assertThat(join.isSkewJoin()).isTrue();
    assertThat(list(getOnlyNode(AQEShuffleReadExec.class, join.left()).partitionSpecs()))
        .filteredOn(PartialReducerPartitionSpec.class::isInstance)
        .hasSize(MAP_TASK_COUNT);
    assertThat(getPlannedJoin().splitObstacle).isEmpty();
    assertThat(getPlannedJoin().splitReason).contains("was split into pieces");
  }

  @Test
  void keepsUniformPartitions() {
    assertNotSplit(formatJoin("id", MAP_TASK_COUNT), SkewObstacle.WITHIN_FACTOR);
  }

  @Test
  void keepsPartitionThatOneMapTaskWrote() {
    assertNotSplit(formatJoin(SKEWED_KEY, 1), SkewObstacle.ONE_MAP_TASK);
  }

  @Test
  void keepsPartitioningThatAggregateRequires() {
    assertNotSplit(AGGREGATE_BY_KEY, SkewObstacle.NEEDS_FORCE);
  }

  @Test
  void splitsBelowAggregateWhenForced() {
    SparkPlan result = applyRule(planShuffledJoin(AGGREGATE_BY_KEY, Optional.of(true)));

    assertThat(getOnlyNode(SortMergeJoinExec.class, result).isSkewJoin()).isTrue();
    assertThat(getPlannedJoin().splitReason)
        .endsWith("at the cost of another shuffle (skew.force)");
  }

  @Test
  void keepsJoinUntilBothShufflesFinish() {
    LogicalPlan leftFinished =
        fixture.withFinishedShuffle(planJoin(SKEWED_JOIN, Optional.empty()), Side.LEFT);
    SparkPlan plan = fixture.toPhysical(fixture.withPendingShuffle(leftFinished, Side.RIGHT));

    assertThat(applyRule(plan)).isSameAs(plan);
    assertThat(getPlannedJoin().splitReason).isEmpty();
  }

  @Test
  void keepsJoinWhenSkewHandlingIsOff() {
    SparkPlan plan = planShuffledJoin(SKEWED_JOIN, Optional.empty());
    fixture.withoutSkewHandling();

    assertThat(applyRule(plan)).isSameAs(plan);
  }

  private static String formatJoin(String key, int mapTaskCount) {
    return "SELECT * FROM (SELECT %s k, id payload FROM range(0, 10000, 1, %d)) JOIN range(0, 100, 1, 2) ON k = id"
        .formatted(key, mapTaskCount);
  }

  private void assertNotSplit(String sql, SkewObstacle expectedObstacle) {
    SparkPlan plan = planShuffledJoin(sql, Optional.empty());

    assertThat(applyRule(plan)).isSameAs(plan);
    assertThat(getPlannedJoin().splitObstacle).contains(expectedObstacle);
  }

  private LogicalPlan planJoin(String sql, Optional<Boolean> force) {
    Optional<ByteSize> size = Optional.of(ByteSize.parse("1KB"));
    SkewOptions skew = new SkewOptions(SkewOptions.Mode.SPLIT, Optional.empty(), size, size, force);
    return JoinOptimizer.optimize(
        markJoins(fixture.optimize(sql), "joined", createPolicy(Strategy.SORT_MERGE, skew)),
        context);
  }

  private SparkPlan planShuffledJoin(String sql, Optional<Boolean> force) {
    LogicalPlan leftFinished = fixture.withFinishedShuffle(planJoin(sql, force), Side.LEFT);
    return fixture.toPhysical(fixture.withFinishedShuffle(leftFinished, Side.RIGHT));
  }

  private PlannedJoin getPlannedJoin() {
    return context.listJoins().getFirst();
  }

  private SparkPlan applyRule(SparkPlan plan) {
    return fixture.applyRule(new SplitSkewedPartitions(fixture.createEnvironment()), plan);
  }
}
