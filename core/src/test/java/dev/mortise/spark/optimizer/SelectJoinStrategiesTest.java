package dev.mortise.spark.optimizer;

import static dev.mortise.fixtures.PlanFixture.createPolicy;
import static dev.mortise.fixtures.PlanFixture.getOnlyNode;
import static dev.mortise.fixtures.PlanFixture.listNodes;
import static dev.mortise.fixtures.PlanFixture.markJoins;
import static dev.mortise.spark.compat.Scala.seq;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.PlanFixture;
import dev.mortise.join.Decision;
import dev.mortise.join.JoinPolicy;
import dev.mortise.join.Side;
import dev.mortise.join.SkewOptions;
import dev.mortise.join.Strategy;
import dev.mortise.spark.plan.JoinNode;
import dev.mortise.spark.query.JoinMarker;
import dev.mortise.spark.query.PlannedJoin;
import dev.mortise.spark.query.QueryContext;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SelectJoinStrategiesTest {
  private static final String SMALL_JOIN =
      "SELECT * FROM range(20) a JOIN range(10) b ON a.id = b.id";

  private final PlanFixture fixture = new PlanFixture();
  private final QueryContext context = fixture.createContext();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          range(100000000) | range(10) | BROADCAST | RIGHT | broadcast
          range(10) | range(100000000) | BROADCAST | LEFT | broadcast
          range(100000000) | range(50000000) | SORT_MERGE | RIGHT | merge
          range(100000000) | (SELECT * FROM range(50000000) WHERE id < 10) | MEASURE_FIRST | RIGHT | broadcast
          """)
  void selectsStrategyFromInputSizes(
      String left, String right, Decision.Method method, Side side, String hint) {
    Join join =
        getOnlyNode(
            Join.class,
            applyRules(
                fixture.optimize(
                    "SELECT * FROM %s a JOIN %s b ON a.id = b.id".formatted(left, right))));

    PlannedJoin planned = getPlannedJoin(join);
    assertThat(context.listJoins()).containsExactly(planned);
    assertThat(planned.stage).isEqualTo("sql");
    assertThat(planned.initialDecision.method()).isEqualTo(method);
    assertThat(side.select(join.hint().leftHint(), join.hint().rightHint()).get().strategy().get())
        .hasToString(hint);
    assertThat(JoinMarker.find(join).orElseThrow().measuresFirst())
        .isEqualTo(method == Decision.Method.MEASURE_FIRST);
  }

  @Test
  void followsPolicyOfStage() {
    LogicalPlan plan =
        markJoins(
            fixture.optimize(SMALL_JOIN),
            "joined",
            createPolicy(Strategy.SHUFFLE_HASH, SkewOptions.DEFAULT));

    Join join = getOnlyNode(Join.class, applyRules(plan));

    assertThat(getPlannedJoin(join).stage).isEqualTo("joined");
    assertThat(JoinNode.of(join).orElseThrow().getHintedStrategy())
        .isEqualTo(Strategy.SHUFFLE_HASH);
  }

  @Test
  void sharesPlannedJoinBetweenCopies() {
    LogicalPlan result = applyRules(fixture.optimize(SMALL_JOIN + " UNION ALL " + SMALL_JOIN));

    assertThat(context.listJoins()).hasSize(1);
    assertThat(listNodes(Join.class, result))
        .hasSize(2)
        .allSatisfy(
            join -> assertThat(getPlannedJoin(join)).isSameAs(context.listJoins().getFirst()));
    assertThat(result.children().head().sameResult(result.children().last())).isTrue();
  }

  @Test
  void plansEqualJoinsOfDifferentStagesSeparately() {
    List<LogicalPlan> joins =
        Stream.of("first", "second")
            .map(stage -> markJoins(fixture.optimize(SMALL_JOIN), stage, JoinPolicy.DEFAULT))
            .toList();

    applyRules(new Union(seq(joins), false, false));

    assertThat(context.listJoins())
        .extracting(join -> join.stage)
        .containsExactly("first", "second");
  }

  @Test
  void sharesBroadcastMemoryBetweenJoins() {
    // Each right side takes about 140 MiB of the 200 MiB.
    applyRules(
        fixture.optimize(
            "SELECT * FROM range(100000000) a JOIN range(3000000) b ON a.id = b.id LEFT JOIN"
                + " range(3000001) c ON a.id = c.id"));

    assertThat(context.listJoins())
        .extracting(join -> join.initialDecision.method())
        .containsExactly(Decision.Method.BROADCAST, Decision.Method.SORT_MERGE);
  }

  @Test
  void samplesOnlyTopJoinOfGroup() {
    List<Join> joins =
        listNodes(
            Join.class,
            applyRules(
                fixture.optimize(
                    "SELECT * FROM range(1000000) a JOIN range(10) b ON a.id = b.id JOIN range(20)"
                        + " c ON a.id = c.id")));

    PlannedJoin top = getPlannedJoin(joins.getFirst());
    PlannedJoin member = getPlannedJoin(joins.getLast());
    assertThat(context.listJoins()).containsExactly(member, top);
    assertThat(top.sampled).isNotNull();
    assertThat(top.unverifiableReason).isNull();
    assertThat(member.sampled).isNull();
    assertThat(member.unverifiableReason).contains("verified together");
    assertThat(member.enclosing).isSameAs(top);
  }

  @Test
  void skipsJoinWithoutRoot() {
    LogicalPlan plan = fixture.optimize(SMALL_JOIN);

    assertThat(new SelectJoinStrategies().apply(plan, context)).isEqualTo(plan);
    assertThat(context.listJoins()).isEmpty();
  }

  private static PlannedJoin getPlannedJoin(LogicalPlan join) {
    return JoinMarker.find(join).flatMap(JoinMarker::findPlannedJoin).orElseThrow();
  }

  private LogicalPlan applyRules(LogicalPlan plan) {
    return new SelectJoinStrategies().apply(new MarkJoinRoots().apply(plan, context), context);
  }
}
