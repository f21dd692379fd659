package dev.mortise.advice;

import dev.mortise.graph.StageSpec;
import dev.mortise.join.SkewObstacle;
import dev.mortise.report.Advice;
import dev.mortise.report.JoinReport;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** Determines why one task of a shuffled join produced far more rows than the others. */
final class StragglerAnalyzer {
  static final double MAX_LOAD_FACTOR = 1.5;

  private static final long MIN_ROW_COUNT = 50_000;

  /** Below this row count, no change is recommended for a setting that the planner derived. */
  private static final long MIN_ROW_COUNT_FOR_DERIVED_SETTING = 1_000_000;

  /** With fewer cores, almost any skew would be within the per-core limit. */
  private static final int MIN_CORE_COUNT = 4;

  private static final int MAX_PARTITIONS_WITH_EXACT_SIZES = 2_000;
  private static final String ISOLATE_YAML = "skew: {mode: isolate}";

  private final AdvisedJoin join;
  private final JoinReport.Tasks tasks;
  private final int coreCount;

  StragglerAnalyzer(AdvisedJoin join, int coreCount) {
    this.join = join;
    this.tasks = join.report().tasks();
    this.coreCount = Math.max(coreCount, MIN_CORE_COUNT);
  }

  Optional<Advice> findAdvice() {
    return join.metrics().obstacle().filter(_ -> hasStraggler()).flatMap(this::adviseOnObstacle);
  }

  private boolean hasStraggler() {
    // Coalescing small partitions also unbalances tasks, but by a smaller factor.
    boolean isUnbalanced =
        tasks.count() > 1
            && tasks.maxRows() > 3.0 * (tasks.totalRows() - tasks.maxRows()) / (tasks.count() - 1);
    return tasks.maxRows() >= MIN_ROW_COUNT
        && tasks.maxRows() > MAX_LOAD_FACTOR * tasks.totalRows() / coreCount
        && (isUnbalanced
            || join.metrics().hasSkewedPartition()
            || (multipliesRows() && hasHotKey()));
  }

  private boolean hasHotKey() {
    return join.report().skew().hotKeys().stream()
        .anyMatch(key -> key.rowFraction() > MAX_LOAD_FACTOR / coreCount);
  }

  private boolean multipliesRows() {
    return join.metrics().inputRowCount() > 0
        && tasks.maxRows() > 2 * join.metrics().inputRowCount();
  }

  private Optional<Advice> adviseOnObstacle(SkewObstacle obstacle) {
    boolean isBelowSkewLimits =
        obstacle == SkewObstacle.WITHIN_FACTOR || obstacle == SkewObstacle.UNDER_THRESHOLD;
    if (isBelowSkewLimits && multipliesRows()) {
      return recommendOption(
          "a key is hot on both sides, and AQE considers only the input size",
          "skew.mode",
          ISOLATE_YAML);
    }
    if (isBelowSkewLimits
        && join.report().partitions().shuffledCount() > MAX_PARTITIONS_WITH_EXACT_SIZES) {
      return createAdvice(
          "above 2,000 shuffle partitions Spark averages their sizes, so AQE could not detect the"
              + " skew",
          "spark.sql.shuffle.partitions",
          "set spark: {spark.sql.shuffle.partitions: 2000}, or start Spark with"
              + " spark.shuffle.accurateBlockSkewedFactor=5");
    }
    return switch (obstacle) {
      case WITHIN_FACTOR ->
          join.metrics().hasSkewedPartition()
              ? recommendTuning(
                  "its partition is within the skew factor", "skew.factor", "skew: {factor: 2}")
              : Optional.empty();
      case UNDER_THRESHOLD ->
          recommendTuning(
              "its partition is under the skew threshold",
              "skew.threshold",
              "skew: {threshold: 256KB}");
      case ONE_PIECE ->
          recommendTuning(
              "its partition fits in one piece",
              "skew.piece-size",
              "skew: {piece-size: %dKB}"
                  .formatted(
                      join.report().partitions().bytesBefore().get(0) / coreCount / 1024 + 1));
      case NEEDS_FORCE ->
          recommendTuning(
              "a split would cost another shuffle for a later step on the same key",
              "skew.force",
              "skew: {force: true}");
      case MODE_OFF -> recommendOption("skew handling is off", "skew.mode", "skew: {mode: auto}");
      case SIDE_NEVER_SPLIT ->
          recommendOption(
              "AQE never splits that side of a %s join".formatted(join.report().joinType()),
              "skew.mode",
              ISOLATE_YAML);
      case ONE_MAP_TASK ->
          recommendOption(
              "one task read nearly all of the hot rows, and AQE splits only at map task"
                  + " boundaries",
              "skew.mode",
              ISOLATE_YAML);
      case ALREADY_PARTITIONED ->
          recommendOption(
              "an aggregate, a window or buckets had already partitioned the rows by the key, so"
                  + " AQE has no shuffle to split",
              "skew.mode",
              ISOLATE_YAML);
      case REPARTITIONED ->
          Optional.of(
              new Advice(
                  join.report().stage(),
                  Advice.Cause.STRAGGLER,
                  formatFinding("AQE does not split a shuffle that the pipeline requested"),
                  "remove the repartition before the join",
                  findLastRepartition().location().toString()));
      case DISABLED ->
          createAdvice(
              "AQE or its skew handling is disabled",
              "spark.sql.adaptive.skewJoin.enabled",
              "run without --no-adaptive, and set spark: {spark.sql.adaptive.enabled: true,"
                  + " spark.sql.adaptive.skewJoin.enabled: true}");
    };
  }

  private StageSpec findLastRepartition() {
    return join.pipeline().selectUpstream(List.of(join.getStage()), Set.of()).stages().stream()
        .filter(stage -> stage.definition().name().equals("repartition"))
        .reduce((earlier, later) -> later)
        .orElse(join.getStage());
  }

  private Optional<Advice> recommendTuning(String cause, String option, String yaml) {
    return recommendOption(cause, option, yaml)
        .filter(
            _ -> !join.isDerived(option) || tasks.maxRows() >= MIN_ROW_COUNT_FOR_DERIVED_SETTING);
  }

  private Optional<Advice> recommendOption(String cause, String option, String yaml) {
    return createAdvice(cause, option, join.describeSetting(yaml));
  }

  private Optional<Advice> createAdvice(String cause, String option, String recommendation) {
    return Optional.of(
        join.createAdvice(Advice.Cause.STRAGGLER, formatFinding(cause), option, recommendation));
  }

  private String formatFinding(String cause) {
    return String.format(
        Locale.ROOT,
        "one task produced %,d of its %,d rows, because %s",
        tasks.maxRows(),
        tasks.totalRows(),
        cause);
  }
}
