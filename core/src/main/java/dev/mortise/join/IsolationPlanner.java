package dev.mortise.join;

import static java.util.Comparator.comparingDouble;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Decides whether to isolate hot and NULL keys from a join's shuffle, and by which method. */
public final class IsolationPlanner {
  /** Below this row count, sampling costs more than any skew. */
  private static final long MIN_ROWS_TO_PROFILE = 200_000;

  /**
   * A second scan is cheaper once this many rows, and this fraction of them, bypass the shuffle.
   */
  private static final long MIN_ROWS_TO_BYPASS_SHUFFLE = 1_000_000;

  private static final double MIN_FRACTION_TO_BYPASS_SHUFFLE = 0.2;

  /** A key is hot if it has this fraction of the input or output rows. */
  private static final double HOT_KEY_FRACTION = 0.005;

  /** A task is a straggler at this multiple of the rows per core. */
  private static final double STRAGGLER_FACTOR = 1.5;

  private static final int MAX_HOT_KEYS = 64;

  /** How one side's hot rows are processed. */
  public enum Method {
    /** In a separate join with a broadcast of their matches, with no shuffle. */
    SEPARATE_BROADCAST,
    /** In a separate salted join, because broadcasts are disabled. */
    SEPARATE_SALTED,
    /** Salted within the original join, which scans each side once. */
    SALT,
    /** Deduplicated, which does not change the result on the right of a semi or anti join. */
    DEDUPLICATE
  }

  /**
   * One side's hot rows.
   *
   * @param kind the join type for these rows; a hot key is known to match, which can simplify it
   * @param needsRepartition whether the rows must be repartitioned over more tasks than scan them
   * @param taskCount the number of partitions or salt values
   */
  public record Part<K>(
      Side side,
      List<K> keys,
      boolean includesNulls,
      Method method,
      JoinKind kind,
      boolean needsRepartition,
      int taskCount) {}

  /** The parts, possibly none, and the reason. The reason is empty if no key is hot. */
  public record Plan<K>(List<Part<K>> parts, String reason) {}

  /**
   * A join's statistics and key profiles, and the rewrites that are legal for it.
   *
   * @param isEquiJoin whether the condition consists only of key equalities
   * @param canRescan whether both sides are plain scans, which are deterministic and cheap to
   *     repeat
   */
  public record Candidate<K>(
      JoinStatistics statistics,
      KeyProfile<K> left,
      KeyProfile<K> right,
      boolean isEquiJoin,
      boolean canRescan,
      boolean allowsBroadcast) {

    KeyProfile<K> getProfile(Side side) {
      return side.select(left, right);
    }

    double estimateInputRows(Side side, K key) {
      return getProfile(side).keyFractions().getOrDefault(key, 0.0)
          * statistics.getSize(side).rowCount();
    }

    double estimateOutputRows(K key) {
      double left = estimateInputRows(Side.LEFT, key);
      double right = estimateInputRows(Side.RIGHT, key);
      return statistics.kind().outputsRight()
          ? Math.max(1, left) * Math.max(1, right)
          : Math.max(left, right);
    }
  }

  private final ClusterResources cluster;
  private final SparkJoinSettings sparkSettings;

  public IsolationPlanner(ClusterResources cluster, SparkJoinSettings sparkSettings) {
    this.cluster = cluster;
    this.sparkSettings = sparkSettings;
  }

  /** Returns whether to sample the keys of a join that is expected to shuffle. */
  public boolean shouldProfile(
      JoinPolicy policy, JoinStatistics statistics, Predicate<Side> isPlainScan) {
    return statistics.hasKeys()
        && switch (policy.skew().mode()) {
          case ISOLATE -> true;
          case SPLIT, OFF -> false;
          case AUTO ->
              !hasSplitSettings(policy)
                  && statistics.left().rowCount() + statistics.right().rowCount()
                      >= MIN_ROWS_TO_PROFILE
                  && isPlainScan.test(statistics.listSidesBySize().get(1));
        };
  }

  private boolean hasSplitSettings(JoinPolicy policy) {
    return policy.skew().hasSplitOptions()
        || sparkSettings.skewFactor().isPresent()
        || sparkSettings.skewThreshold().isPresent();
  }

  public <K> Plan<K> plan(JoinPolicy policy, Candidate<K> join) {
    Set<K> keys = new LinkedHashSet<>(join.left().keyFractions().keySet());
    keys.addAll(join.right().keyFractions().keySet());
    double totalRowCount =
        Math.max(
            Math.max(join.statistics().left().rowCount(), join.statistics().right().rowCount()),
            keys.stream().mapToDouble(join::estimateOutputRows).sum());
    List<Part<K>> parts = new ArrayList<>();
    List<String> reasons = new ArrayList<>();
    for (Side side : Side.values()) {
      List<K> hotKeys =
          keys.stream()
              .filter(key -> findLargerSide(join, key) == side)
              .filter(key -> join.estimateOutputRows(key) >= HOT_KEY_FRACTION * totalRowCount)
              .sorted(comparingDouble(key -> -join.estimateOutputRows(key)))
              .limit(MAX_HOT_KEYS)
              .toList();
      new HotSide<>(join, side, hotKeys, totalRowCount).decide(policy, parts, reasons);
    }
    return new Plan<>(parts, String.join("; ", reasons));
  }

  private static <K> Side findLargerSide(Candidate<K> join, K key) {
    return join.estimateInputRows(Side.LEFT, key) >= join.estimateInputRows(Side.RIGHT, key)
        ? Side.LEFT
        : Side.RIGHT;
  }

  private final class HotSide<K> {
    private final Candidate<K> join;
    private final JoinKind kind;
    private final Side side;
    private final List<K> keys;
    private final double nullRowCount;
    private final double hotRowCount;
    private final double hotOutputRowCount;
    private final double stragglerRowCount;

    HotSide(Candidate<K> join, Side side, List<K> keys, double totalRowCount) {
      this.join = join;
      this.kind = join.statistics().kind();
      this.side = side;
      this.keys = keys;
      double nulls =
          join.getProfile(side).nullFraction() * join.statistics().getSize(side).rowCount();
      this.nullRowCount =
          kind.keepsUnmatched(side) && nulls >= HOT_KEY_FRACTION * totalRowCount ? nulls : 0;
      this.hotRowCount =
          nullRowCount + keys.stream().mapToDouble(key -> join.estimateInputRows(side, key)).sum();
      this.hotOutputRowCount =
          nullRowCount + keys.stream().mapToDouble(join::estimateOutputRows).sum();
      this.stragglerRowCount = STRAGGLER_FACTOR * totalRowCount / cluster.cores();
    }

    void decide(JoinPolicy policy, List<Part<K>> parts, List<String> reasons) {
      Optional<String> reason = hotRowCount > 0 ? findReasonToIsolate(policy) : Optional.empty();
      if (reason.isEmpty()) {
        return;
      }
      String summary =
          String.format(
              Locale.ROOT,
              "%s %.1f%% of the %s side's rows",
              describeKeys(),
              100 * hotRowCount / join.statistics().getSize(side).rowCount(),
              side);
      Optional<Part<K>> part = createPart(policy);
      part.ifPresent(parts::add);
      reasons.add(
          part.map(selected -> summary + " and " + describeEffect(selected) + ", " + reason.get())
              .orElse(
                  "%s, but %s can isolate them only between plain scans and with no extra condition"
                      .formatted(summary, kind.toPhrase())));
    }

    private String describeKeys() {
      String hotKeys = keys.size() == 1 ? "1 hot key" : keys.size() + " hot keys";
      if (keys.isEmpty()) {
        return "NULL keys hold";
      }
      return nullRowCount > 0
          ? hotKeys + " and NULL hold"
          : hotKeys + (keys.size() == 1 ? " holds" : " hold");
    }

    private Optional<String> findReasonToIsolate(JoinPolicy policy) {
      if (policy.skew().mode() == SkewOptions.Mode.ISOLATE) {
        return Optional.of("because skew.mode is isolate");
      }
      double maxKeyRowCount =
          Math.max(nullRowCount, keys.isEmpty() ? 0 : join.estimateOutputRows(keys.get(0)));
      if (maxKeyRowCount > stragglerRowCount && !kind.canSplit(side)) {
        return Optional.of(
            "because AQE never splits the %s side of %s".formatted(side, kind.toPhrase()));
      }
      if (maxKeyRowCount > stragglerRowCount && hotOutputRowCount > 2 * hotRowCount) {
        return Optional.of("because they are hot on both sides, and AQE measures only input bytes");
      }
      if (policy.strategy() != Strategy.AUTO) {
        return Optional.empty();
      }
      if (maxKeyRowCount > stragglerRowCount && cluster.isNative()) {
        return Optional.of(
            "because a split join would fall back from the native engine to the JVM");
      }
      if (maxKeyRowCount * join.getProfile(side).maxTaskFraction() > stragglerRowCount) {
        return Optional.of("because AQE cannot split the output of one map task");
      }
      boolean bypassesEnoughRows =
          hotRowCount >= MIN_ROWS_TO_BYPASS_SHUFFLE
              && hotRowCount
                  >= MIN_FRACTION_TO_BYPASS_SHUFFLE * join.statistics().getSize(side).rowCount();
      return bypassesEnoughRows && !needsRepartition() && join.canRescan() && join.allowsBroadcast()
          ? Optional.of("which is cheaper than shuffling them")
          : Optional.empty();
    }

    /**
     * Returns whether so few tasks scan the hot rows that even a separate join must shuffle them.
     */
    private boolean needsRepartition() {
      return hotOutputRowCount * join.getProfile(side).maxTaskFraction() > stragglerRowCount;
    }

    private Optional<Part<K>> createPart(JoinPolicy policy) {
      int taskCount = cluster.getTargetTaskCount();
      boolean nulls = nullRowCount > 0;
      boolean canCopy = kind.canReplicate(side.getOpposite());
      if (!kind.outputsRight() && side == Side.RIGHT) {
        return Optional.of(
                new Part<>(side, keys, false, Method.DEDUPLICATE, kind, false, taskCount))
            .filter(_ -> join.isEquiJoin());
      }
      boolean broadcast = join.allowsBroadcast() && policy.strategy() != Strategy.SORT_MERGE;
      if ((canCopy || keys.isEmpty()) && !(broadcast && join.canRescan())) {
        return Optional.of(new Part<>(side, keys, nulls, Method.SALT, kind, true, taskCount));
      }
      boolean alwaysMatches =
          keys.isEmpty() || (join.isEquiJoin() && join.getProfile(side).isExact());
      if (!join.canRescan() || !(canCopy || alwaysMatches)) {
        return Optional.of(new Part<K>(side, List.of(), true, Method.SALT, kind, true, taskCount))
            .filter(_ -> nulls);
      }
      JoinKind simplifiedKind =
          kind == JoinKind.FULL ? side.select(JoinKind.LEFT, JoinKind.RIGHT) : JoinKind.INNER;

      Method method = broadcast ? Method.SEPARATE_BROADCAST : Method.SEPARATE_SALTED;
      return Optional.of(
          new Part<>(
              side,
              keys,
              nulls,
              method,
              canCopy ? kind : simplifiedKind,
              needsRepartition(),
              taskCount));
    }

    private String describeEffect(Part<K> part) {
      String subject = part.keys().size() < keys.size() ? "the NULL rows" : "those rows";
      return switch (part.method()) {
        case SEPARATE_BROADCAST ->
            subject
                + (part.needsRepartition()
                    ? " were spread over " + part.taskCount() + " tasks"
                    : " skipped the shuffle");
        case SALT, SEPARATE_SALTED -> subject + " were salted " + part.taskCount() + " ways";
        case DEDUPLICATE -> "their duplicates were dropped before the shuffle";
      };
    }
  }
}
