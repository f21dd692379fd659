package dev.mortise.join;

import dev.mortise.spi.ByteSize;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Predicate;

/** Derives the thresholds at which AQE splits a join's partitions, from their measured sizes. */
public final class SplitPlanner {
  /**
   * The lowest derived threshold. Reading a smaller partition takes less time than scheduling a
   * task.
   */
  static final long MIN_SPLIT_BYTES = 1L << 20;

  private static final double DEFAULT_FACTOR = 5;
  private static final long MAX_PIECE_BYTES = 64L << 20;

  /** A straggler of this size takes longer than a shuffle of partial results. */
  private static final long MIN_BYTES_TO_FORCE_SPLIT = 8L << 20;

  private final ClusterResources cluster;
  private final SparkJoinSettings sparkSettings;

  public SplitPlanner(ClusterResources cluster, SparkJoinSettings sparkSettings) {
    this.cluster = cluster;
    this.sparkSettings = sparkSettings;
  }

  /**
   * The settings for one join.
   *
   * @param obstacle why no partition is to be split, if none is
   * @param reason the sizes and thresholds and, if no partition can be split, the option to change
   */
  public record Plan(
      Setting<Double> factor,
      Setting<Long> threshold,
      Setting<Long> pieceSize,
      Setting<Boolean> force,
      Optional<SkewObstacle> obstacle,
      String reason) {
    public boolean shouldSplit() {
      return obstacle.isEmpty();
    }
  }

  /** The partition sizes of one shuffled side, compressed. */
  private record SizeDistribution(Side side, long median, long max, long totalBytes) {
    static SizeDistribution of(Side side, long[] sizes) {
      long[] sorted = sizes.clone();
      Arrays.sort(sorted);
      int count = sorted.length;
      long median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
      return new SizeDistribution(
          side, Math.max(1, median), sorted[count - 1], Arrays.stream(sizes).sum());
    }

    @Override
    public String toString() {
      return String.format(
          Locale.ROOT,
          "the largest %s partition is %s, %s",
          side,
          ByteSize.format(max),
          median == 1
              ? "and most are empty"
              : String.format(
                  Locale.ROOT,
                  "%.1fx the median of %s",
                  (double) max / median,
                  ByteSize.format(median)));
    }
  }

  public Plan plan(SkewOptions options, JoinKind kind, long[] leftSizes, long[] rightSizes) {
    Setting<Double> factor =
        Setting.findExplicit(options.factor(), "skew.factor", sparkSettings.skewFactor())
            .orElse(Setting.ofDerived(DEFAULT_FACTOR));
    Setting<Long> threshold =
        Setting.findExplicit(
                options.threshold().map(ByteSize::bytes),
                "skew.threshold",
                sparkSettings.skewThreshold())
            .orElse(Setting.ofDerived(MIN_SPLIT_BYTES));
    Predicate<SizeDistribution> exceedsFactor =
        distribution -> distribution.max() > distribution.median() * factor.value();
    Predicate<SizeDistribution> skewed =
        exceedsFactor.and(distribution -> distribution.max() > threshold.value());
    Predicate<SizeDistribution> splittable =
        skewed.and(distribution -> kind.canSplit(distribution.side()));
    List<SizeDistribution> distributions =
        List.of(
            SizeDistribution.of(Side.LEFT, leftSizes), SizeDistribution.of(Side.RIGHT, rightSizes));
    SizeDistribution mostSkewed =
        Collections.max(
            distributions,
            Comparator.<SizeDistribution, Boolean>comparing(splittable::test)
                .thenComparing(skewed::test)
                .thenComparing(exceedsFactor::test)
                .thenComparingLong(SizeDistribution::max));

    long totalBytes = distributions.stream().mapToLong(SizeDistribution::totalBytes).sum();
    long bytesPerCore = totalBytes / cluster.cores();
    long derivedPieceBytes =
        Math.min(
            Math.min(MAX_PIECE_BYTES, mostSkewed.max() / 2),
            Math.max(MIN_SPLIT_BYTES / 4, totalBytes / cluster.getTargetTaskCount()));
    Setting<Long> pieceSize =
        Setting.findExplicit(
                options.pieceSize().map(ByteSize::bytes),
                "skew.piece-size",
                sparkSettings.advisorySize())
            .orElse(Setting.ofDerived(Math.max(1, derivedPieceBytes)));
    Setting<Boolean> force =
        Setting.findExplicit(options.force(), "skew.force", sparkSettings.forceSplit())
            .orElse(
                Setting.ofDerived(
                    mostSkewed.max() > Math.max(bytesPerCore, MIN_BYTES_TO_FORCE_SPLIT)));

    BiFunction<SkewObstacle, String, Plan> unsplitPlan =
        (obstacle, reason) ->
            new Plan(
                factor,
                threshold,
                pieceSize,
                force,
                Optional.of(obstacle),
                mostSkewed + ", " + reason);
    if (!exceedsFactor.test(mostSkewed)) {
      return unsplitPlan.apply(
          SkewObstacle.WITHIN_FACTOR,
          "within the skew factor of %s (%s)".formatted(factor.value(), factor.source()));
    }
    if (!skewed.test(mostSkewed)) {
      return unsplitPlan.apply(
          SkewObstacle.UNDER_THRESHOLD,
          "but under the skew threshold of %s (%s); lower skew.threshold to split it"
              .formatted(ByteSize.format(threshold.value()), threshold.source()));
    }
    if (!splittable.test(mostSkewed)) {
      return unsplitPlan.apply(
          SkewObstacle.SIDE_NEVER_SPLIT,
          "but AQE never splits the %s side of %s; skew.mode: isolate handles it"
              .formatted(mostSkewed.side(), kind.toPhrase()));
    }
    if (options.mode() == SkewOptions.Mode.OFF) {
      return unsplitPlan.apply(SkewObstacle.MODE_OFF, "but skew.mode is off");
    }
    if (mostSkewed.max() <= pieceSize.value()) {
      return unsplitPlan.apply(
          SkewObstacle.ONE_PIECE,
          "but it fits in one piece of %s; lower skew.piece-size to split it"
              .formatted(ByteSize.format(pieceSize.value())));
    }
    return new Plan(factor, threshold, pieceSize, force, Optional.empty(), mostSkewed.toString());
  }
}
