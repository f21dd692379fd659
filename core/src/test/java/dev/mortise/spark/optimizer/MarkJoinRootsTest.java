package dev.mortise.spark.optimizer;

import static dev.mortise.fixtures.PlanFixture.createPolicy;
import static dev.mortise.fixtures.PlanFixture.getOnlyNode;
import static dev.mortise.fixtures.PlanFixture.listNodes;
import static dev.mortise.fixtures.PlanFixture.markJoins;
import static dev.mortise.spark.compat.Scala.list;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.PlanFixture;
import dev.mortise.join.SkewOptions;
import dev.mortise.join.Strategy;
import java.util.List;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.UnionLoop;
import org.junit.jupiter.api.Test;

class MarkJoinRootsTest {
  private static final String TWO_JOINS =
      "SELECT * FROM range(%d) a JOIN range(10) b ON a.id = b.id JOIN range(20) c ON a.id = c.id";
  private static final String SMALL_JOIN =
      "SELECT * FROM range(10) a JOIN range(20) b ON a.id = b.id";
  private static final int LARGE_ROW_COUNT = 1_000_000;

  private final PlanFixture fixture = new PlanFixture();

  @Test
  void marksEachJoinOfSmallInputs() {
    List<JoinRoot> roots = listRoots(fixture.optimize(TWO_JOINS.formatted(LARGE_ROW_COUNT - 1)));

    assertThat(roots)
        .hasSize(2)
        .allSatisfy(root -> {
          assertThat(root.child()).isInstanceOf(Join.class);
          assertThat(root.getArgument().isGroup).isFalse();
          assertThat(root.getArgument().sampled).isPresent();
        });
  }

  @Test
  void marksAdjacentJoinsOfLargeInputAsOneGroup() {
    JoinRoot root =
        getOnlyNode(
            JoinRoot.class, applyRule(fixture.optimize(TWO_JOINS.formatted(LARGE_ROW_COUNT))));

    assertThat(root.getArgument().isGroup).isTrue();
    assertThat(JoinGroup.listJoins(root.child())).hasSize(2);
  }

  @Test
  void projectsSamplingColumnOutAboveRoot() {
    LogicalPlan plan = fixture.optimize(TWO_JOINS.formatted(LARGE_ROW_COUNT));

    LogicalPlan result = applyRule(plan);

    assertThat(list(getOnlyNode(JoinRoot.class, result).output()))
        .hasSize(4)
        .containsAll(list(plan.output()));
    assertThat(list(result.output())).isEqualTo(list(plan.output()));
  }

  @Test
  void doesNotGroupJoinsWithOptions() {
    LogicalPlan plan =
        markJoins(
            fixture.optimize(TWO_JOINS.formatted(LARGE_ROW_COUNT)),
            "joined",
            createPolicy(Strategy.SORT_MERGE, SkewOptions.DEFAULT));

    assertThat(listRoots(plan)).hasSize(2).noneMatch(root -> root.getArgument().isGroup);
  }

  @Test
  void doesNotGroupJoinsWithoutAqe() {
    fixture.withConf("spark.sql.adaptive.enabled", false);

    assertThat(listRoots(fixture.optimize(TWO_JOINS.formatted(LARGE_ROW_COUNT))))
        .hasSize(2)
        .noneMatch(root -> root.getArgument().isGroup);
  }

  @Test
  void neitherGroupsNorSamplesNondeterministicRows() {
    LogicalPlan plan =
        fixture.optimize(
            "SELECT * FROM (SELECT * FROM range(1000000) WHERE rand() < 0.5) a JOIN range(10) b ON"
                + " a.id = b.id");

    JoinRoot.Properties root = getOnlyNode(JoinRoot.class, applyRule(plan)).getArgument();

    assertThat(root.isGroup).isFalse();
    assertThat(root.sampled).isEmpty();
    assertThat(root.unverifiableReason)
        .contains("its rows are nondeterministic: they depend on rand()");
  }

  @Test
  void recordsNoSampleOrReasonWhenVerificationIsOff() {
    fixture.withoutVerification();

    JoinRoot.Properties root =
        getOnlyNode(JoinRoot.class, applyRule(fixture.optimize(SMALL_JOIN))).getArgument();

    assertThat(root.sampled).isEmpty();
    assertThat(root.unverifiableReason).isEmpty();
  }

  @Test
  void sharesPropertiesBetweenCopiesOfJoin() {
    List<JoinRoot> roots = listRoots(fixture.optimize(SMALL_JOIN + " UNION ALL " + SMALL_JOIN));

    assertThat(roots).hasSize(2);
    assertThat(roots.getFirst().getArgument()).isSameAs(roots.getLast().getArgument());
  }

  @Test
  void marksJoinInSubquery() {
    assertThat(
            listRoots(fixture.optimize("SELECT (SELECT count(*) FROM (%s))".formatted(SMALL_JOIN))))
        .hasSize(1);
  }

  @Test
  void skipsJoinInRecursiveQuery() {
    LogicalPlan plan =
        fixture.optimize(
            "WITH RECURSIVE t(n) AS (SELECT 0L UNION ALL SELECT id + 1 FROM t JOIN range(5) ON n ="
                + " id) SELECT * FROM t");

    assertThat(listNodes(Join.class, getOnlyNode(UnionLoop.class, plan))).hasSize(1);
    assertThat(applyRule(plan)).isEqualTo(plan);
  }

  private List<JoinRoot> listRoots(LogicalPlan plan) {
    return listNodes(JoinRoot.class, applyRule(plan));
  }

  private LogicalPlan applyRule(LogicalPlan plan) {
    return new MarkJoinRoots().apply(plan, fixture.createContext());
  }
}
