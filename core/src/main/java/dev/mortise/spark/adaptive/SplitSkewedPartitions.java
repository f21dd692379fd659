package dev.mortise.spark.adaptive;

import static dev.mortise.spark.compat.Scala.list;

import dev.mortise.join.JoinKind;
import dev.mortise.join.SkewObstacle;
import dev.mortise.join.SkewOptions;
import dev.mortise.join.SplitPlanner;
import dev.mortise.spark.compat.Plans;
import dev.mortise.spark.compat.Scala;
import dev.mortise.spark.compat.SqlConfs;
import dev.mortise.spark.compat.Trees;
import dev.mortise.spark.plan.JoinNode;
import dev.mortise.spark.query.JoinMarker;
import dev.mortise.spark.query.PlannedJoin;
import dev.mortise.spark.query.PlanningEnvironment;
import dev.mortise.spi.ByteSize;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.apache.spark.MapOutputStatistics;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.OptimizeSkewedJoin;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.exchange.ENSURE_REQUIREMENTS$;
import org.apache.spark.sql.execution.exchange.EnsureRequirements;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike;
import org.apache.spark.sql.execution.joins.ShuffledJoin;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/** Applies Spark's skew split to one join at a time, each under its own thresholds. */
public final class SplitSkewedPartitions extends Rule<SparkPlan> {
  private final PlanningEnvironment environment;

  public SplitSkewedPartitions(PlanningEnvironment environment) {
    this.environment = environment;
  }

  @Override
  public SparkPlan apply(SparkPlan plan) {
    if (!environment.handlesSkew()) {
      return plan;
    }
    SparkPlan result = plan;
    for (SparkPlan node : Trees.streamNodes(plan).toList()) {
      if (node instanceof ShuffledJoin join
          && findPartitionSizes(join.left()).isPresent()
          && findPartitionSizes(join.right()).isPresent()) {
        result = split(result, join);
      }
    }
    return result;
  }

  private static Optional<long[]> findPartitionSizes(SparkPlan side) {
    return side instanceof ShuffleQueryStageExec shuffle && shuffle.isMaterialized()
        ? Scala.toOptional(shuffle.mapStats()).map(MapOutputStatistics::bytesByPartitionId)
        : Optional.empty();
  }

  private SparkPlan split(SparkPlan query, ShuffledJoin join) {
    SparkPlan node = (SparkPlan) join;
    Optional<PlannedJoin> planned = JoinMarker.find(node).flatMap(JoinMarker::findPlannedJoin);
    BiConsumer<Optional<SkewObstacle>, String> recordOutcome =
        (obstacle, reason) ->
            planned.ifPresent(plannedJoin -> {
              plannedJoin.splitObstacle = obstacle;
              plannedJoin.splitReason = reason;
            });
    SplitPlanner.Plan settings =
        new SplitPlanner(environment.cluster().get(), environment.joinSettings())
            .plan(
                planned.map(plannedJoin -> plannedJoin.policy.skew()).orElse(SkewOptions.DEFAULT),
                JoinNode.findKind(join.joinType()).orElse(JoinKind.FULL),
                findPartitionSizes(join.left()).orElseThrow(),
                findPartitionSizes(join.right()).orElseThrow());
    planned.ifPresent(plannedJoin -> plannedJoin.splitSettings = Optional.of(settings));
    if (!settings.shouldSplit()) {
      recordOutcome.accept(settings.obstacle(), settings.reason());
      return query;
    }
    SparkPlan split = applySparkRule(node, settings, environment.conf());
    if (!(split instanceof ShuffledJoin result && result.isSkewJoin())) {
      boolean repartitioned = isRepartitioned(node);
      recordOutcome.accept(
          Optional.of(repartitioned ? SkewObstacle.REPARTITIONED : SkewObstacle.ONE_MAP_TASK),
          settings.reason()
              + (repartitioned
                  ? ", but AQE does not split an explicit repartition; remove the repartition"
                      + " before the join"
                  : ", but AQE splits only between map tasks, and one task wrote nearly"
                      + " all of it; skew.mode: isolate handles it"));
      return query;
    }
    SparkPlan withSplit = Trees.rewriteUp(query, other -> other.id() == node.id() ? split : other);
    boolean addsShuffle = countShuffles(withSplit) > countShuffles(query);
    if (addsShuffle && !settings.force().value()) {
      recordOutcome.accept(
          Optional.of(SkewObstacle.NEEDS_FORCE),
          settings.reason()
              + ", but a split would cost another shuffle for a later step on the same key; set"
              + " skew.force: true to split anyway");
      return query;
    }
    recordOutcome.accept(
        Optional.empty(),
        "%s, and was split into pieces of about %s%s"
            .formatted(
                settings.reason(),
                ByteSize.format(settings.pieceSize().value()),
                addsShuffle
                    ? " at the cost of another shuffle (" + settings.force().source() + ")"
                    : ""));
    return withSplit;
  }

  private static SparkPlan applySparkRule(
      SparkPlan join, SplitPlanner.Plan settings, SQLConf sessionConf) {
    SQLConf conf = sessionConf.clone();
    SqlConfs.set(conf, SQLConf.SKEW_JOIN_ENABLED(), true);
    SqlConfs.set(conf, SQLConf.SKEW_JOIN_SKEWED_PARTITION_FACTOR(), settings.factor().value());
    SqlConfs.set(
        conf, SQLConf.SKEW_JOIN_SKEWED_PARTITION_THRESHOLD(), settings.threshold().value());
    SqlConfs.set(conf, SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES(), settings.pieceSize().value());
    SparkPlan sorted = Plans.ensureRequirements(join);
    return SQLConf.withExistingConf(
        conf,
        () -> new OptimizeSkewedJoin(new EnsureRequirements(false, Option.empty())).apply(sorted));
  }

  private static boolean isRepartitioned(SparkPlan join) {
    return Trees.ofType(ShuffleQueryStageExec.class, list(join.children()).stream())
        .anyMatch(stage -> !stage.shuffle().shuffleOrigin().equals(ENSURE_REQUIREMENTS$.MODULE$));
  }

  private static long countShuffles(SparkPlan plan) {
    return Trees.ofType(
            ShuffleExchangeLike.class, Trees.streamNodes(Plans.ensureRequirements(plan)))
        .count();
  }
}
