package dev.mortise.join;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.join.Decision.Method;
import dev.mortise.join.SideSize.Certainty;
import dev.mortise.spi.ByteSize;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class JoinPlannerTest {
  private static final long MB = 1 << 20;
  private static final long GB = 1 << 30;
  private static final ClusterResources LAPTOP =
      new ClusterResources(2, 1, 5 * GB, 5 * GB, 4 * GB, GB, 0);
  private static final ClusterResources CLUSTER =
      new ClusterResources(400, 100, 20 * GB, 20 * GB, 4 * GB, GB, 0);

  private static SideSize size(long bytes, Certainty certainty) {
    return new SideSize(0, (double) bytes, certainty);
  }

  private static JoinStatistics facts(JoinKind kind, SideSize left, SideSize right) {
    return new JoinStatistics(kind, true, left, right, 0, Map.of());
  }

  private static JoinPolicy policy(Strategy strategy, Optional<ByteSize> threshold) {
    return new JoinPolicy(
        strategy, threshold, Optional.empty(), SkewOptions.DEFAULT, VerifyOptions.DEFAULT);
  }

  private static Decision decide(
      ClusterResources cluster, JoinPolicy policy, JoinStatistics facts) {
    return new JoinPlanner(cluster, SparkJoinSettings.NONE, true).decide(policy, facts);
  }

  @Test
  void aBroadcastThatPaysOnALaptopDoesNotOnManyExecutors() {
    JoinStatistics facts =
        facts(JoinKind.INNER, size(4 * GB, Certainty.KNOWN), size(500 * MB, Certainty.KNOWN));

    assertThat(decide(LAPTOP, JoinPolicy.DEFAULT, facts).method()).isEqualTo(Method.BROADCAST);
    assertThat(decide(CLUSTER, JoinPolicy.DEFAULT, facts).method()).isEqualTo(Method.SORT_MERGE);
  }

  @Test
  void aGuessIsMeasuredHoweverSmallItLooks() {
    Decision decision =
        decide(
            LAPTOP,
            JoinPolicy.DEFAULT,
            facts(JoinKind.INNER, size(1, Certainty.ESTIMATED), size(9 * GB, Certainty.KNOWN)));

    assertThat(decision.method()).isEqualTo(Method.MEASURE_FIRST);
    assertThat(decision.side()).isEqualTo(Side.LEFT);
  }

  @Test
  void otherBroadcastsTakeFromTheSameMemory() {
    JoinStatistics facts =
        new JoinStatistics(
            JoinKind.INNER,
            true,
            size(9 * GB, Certainty.KNOWN),
            size(600 * MB, Certainty.KNOWN),
            600 * MB,
            Map.of());

    Decision decision = decide(LAPTOP, JoinPolicy.DEFAULT, facts);

    assertThat(decision.method()).isEqualTo(Method.SORT_MERGE);
    assertThat(decision.reason()).contains("424 MB", "other broadcasts");
  }

  @Test
  void aSmallPreservedSideIsNotBroadcastAndTheReasonSaysWhy() {
    Decision decision =
        decide(
            LAPTOP,
            policy(Strategy.BROADCAST, Optional.empty()),
            facts(JoinKind.LEFT, size(MB, Certainty.KNOWN), size(9 * GB, Certainty.KNOWN)));

    assertThat(decision.method()).isEqualTo(Method.SORT_MERGE);
    assertThat(decision.reason())
        .contains("rejected", "a left join can broadcast only its right side");
  }

  @Test
  void shuffleHashGivesWayWhenATaskCouldNotHoldItsTable() {
    SideSize measured = size(9 * GB, Certainty.MEASURED);
    JoinStatistics facts =
        new JoinStatistics(
            JoinKind.INNER, true, measured, measured, 0, Map.of(Side.LEFT, GB, Side.RIGHT, GB));

    Decision decision = decide(LAPTOP, policy(Strategy.SHUFFLE_HASH, Optional.empty()), facts);

    assertThat(decision.method()).isEqualTo(Method.SORT_MERGE);
    assertThat(decision.reason()).contains("cannot spill");
  }

  @Property(seed = "7")
  void noBroadcastIsIllegalUncertainOrBeyondMemory(
      @ForAll JoinKind kind,
      @ForAll Strategy strategy,
      @ForAll Certainty certainty,
      @ForAll @net.jqwik.api.constraints.IntRange(max = 36) int leftBits,
      @ForAll @net.jqwik.api.constraints.IntRange(max = 36) int rightBits) {
    JoinStatistics facts =
        facts(kind, size(1L << leftBits, certainty), size(1L << rightBits, certainty));

    Decision decision =
        decide(LAPTOP, policy(strategy, Optional.of(new ByteSize(100 * GB))), facts);

    if (decision.method() == Method.BROADCAST) {
      assertThat(certainty).isNotEqualTo(Certainty.ESTIMATED);
      assertThat(1L << decision.side().select(leftBits, rightBits)).isLessThanOrEqualTo(GB);
      assertThat(kind)
          .isNotIn(
              decision.side() == Side.LEFT
                  ? List.of(JoinKind.LEFT, JoinKind.FULL, JoinKind.SEMI, JoinKind.ANTI)
                  : List.of(JoinKind.RIGHT, JoinKind.FULL));
    }
    assertThat(decision.reason()).isNotBlank();
  }

  @Test
  void smallPartitionsAreNeverSplitUnlessAThresholdSaysSo() {
    long[] even = {1000, 1000, 1000, 1000, 1000};
    long[] skewed = {1000, 1000, 900_000, 1000, 1000};
    SplitPlanner planner = new SplitPlanner(LAPTOP, SparkJoinSettings.NONE);
    SkewOptions lowered =
        new SkewOptions(
            SkewOptions.Mode.AUTO,
            Optional.empty(),
            Optional.of(new ByteSize(1024)),
            Optional.empty(),
            Optional.empty());

    assertThat(planner.plan(SkewOptions.DEFAULT, JoinKind.INNER, skewed, even).shouldSplit())
        .isFalse();
    assertThat(planner.plan(lowered, JoinKind.INNER, skewed, even).shouldSplit()).isTrue();
    assertThat(planner.plan(lowered, JoinKind.LEFT, even, skewed).reason())
        .contains("never splits the right side of a left join");
  }
}
