package dev.mortise.advice;

import dev.mortise.graph.Pipeline;
import dev.mortise.graph.StageSpec;
import dev.mortise.join.Decision;
import dev.mortise.join.Setting;
import dev.mortise.report.Advice;
import dev.mortise.report.JoinReport;
import dev.mortise.spi.ByteSize;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** Creates the advice for one run of a pipeline. A run without performance problems has none. */
public final class Advisor {
  private static final long MIN_EXPLOSION_ROW_COUNT = 100_000;
  private static final int MIN_EXPLOSION_FACTOR = 10;
  private static final long MIN_SPILL_BYTES = 1L << 20;
  private static final double BROADCAST_WARNING_FRACTION = 0.8;

  private final Pipeline pipeline;
  private final int coreCount;
  private final Duration slowTaskThreshold;

  /** A scan is slow only if one of its tasks takes at least {@code slowTask}. */
  public Advisor(Pipeline pipeline, int coreCount, Duration slowTaskThreshold) {
    this.pipeline = pipeline;
    this.coreCount = coreCount;
    this.slowTaskThreshold = slowTaskThreshold;
  }

  public List<Advice> adviseOnJoin(JoinReport join, JoinExecutionMetrics metrics) {
    AdvisedJoin advisedJoin = new AdvisedJoin(pipeline, join, metrics);
    return Stream.of(
            new StragglerAnalyzer(advisedJoin, coreCount).findAdvice(),
            adviseOnRowExplosion(advisedJoin),
            adviseOnBroadcastSize(advisedJoin),
            adviseOnSpill(advisedJoin.getStage(), metrics.spilledBytes()))
        .flatMap(Optional::stream)
        .toList();
  }

  private static Optional<Advice> adviseOnRowExplosion(AdvisedJoin join) {
    long inputRowCount = join.metrics().inputRowCount();
    long outputRowCount = join.report().tasks().totalRows();
    boolean isIntended =
        join.report().keys().isEmpty()
            || join.getStage().declaredOptions().stream()
                .anyMatch(option -> option.path().equals("expect"));
    if (isIntended
        || inputRowCount == 0
        || outputRowCount < MIN_EXPLOSION_ROW_COUNT
        || outputRowCount < MIN_EXPLOSION_FACTOR * inputRowCount) {
      return Optional.empty();
    }
    return Optional.of(
        join.createAdvice(
            Advice.Cause.ROW_EXPLOSION,
            String.format(
                Locale.ROOT,
                "the join produced %,d rows from %,d input rows, because both sides have duplicate"
                    + " keys",
                outputRowCount,
                inputRowCount),
            "keys",
            "add the missing key or deduplicate a side; "
                + join.describeSetting("expect: many-to-one")
                + " to fail such a run, or many-to-many if this is intended"));
  }

  private static Optional<Advice> adviseOnBroadcastSize(AdvisedJoin join) {
    Decision decision = join.metrics().decision();
    // Near a derived threshold, a shuffle has about the same cost.
    return decision
        .threshold()
        .filter(limit ->
            decision.method() == Decision.Method.BROADCAST
                && !limit.isDerived()
                && decision.reservedBytes() >= BROADCAST_WARNING_FRACTION * limit.value())
        .map(limit ->
            join.createAdvice(
                Advice.Cause.BROADCAST_NEAR_LIMIT,
                "its broadcast uses %s of the %s allowed (%s); above that limit the join will shuffle"
                    .formatted(
                        ByteSize.format(decision.reservedBytes()),
                        ByteSize.format(limit.value()),
                        limit.source()),
                "broadcast-threshold",
                limit.source().equals(Setting.MEMORY)
                    ? "select fewer columns of the %s side, or increase the driver and executor memory"
                        .formatted(decision.side())
                    : join.describeSetting(
                        "broadcast-threshold: %dMB".formatted((limit.value() >> 19) + 1))));
  }

  public Optional<Advice> adviseOnSpill(StageSpec stage, long spilledBytes) {
    return Optional.of(
            new Advice(
                stage.name(),
                Advice.Cause.SPILL,
                "its tasks exceeded their execution memory and spilled %s to disk"
                    .formatted(ByteSize.format(spilledBytes)),
                "make tasks smaller with spark: {spark.sql.adaptive.advisoryPartitionSizeInBytes:"
                    + " 16MB} and a higher spark.sql.shuffle.partitions, or add memory",
                pipeline
                    .findOrigin("spark.sql.shuffle.partitions")
                    .orElse(stage.location().toString())))
        .filter(_ -> spilledBytes >= MIN_SPILL_BYTES);
  }

  public Optional<Advice> adviseOnScan(StageSpec source, ScanMetrics scan) {
    if (scan.longestTaskMillis() < slowTaskThreshold.toMillis()
        || scan.maxTaskRowCount()
            <= StragglerAnalyzer.MAX_LOAD_FACTOR
                * scan.rowCount()
                / (scan.taskCount() == 1 ? coreCount : Math.min(coreCount, scan.taskCount()))) {
      return Optional.empty();
    }
    return Optional.of(
        new Advice(
            source.name(),
            Advice.Cause.SLOW_SCAN,
            String.format(
                Locale.ROOT,
                "one task read %,d of its %,d rows, for %.1f s, while other cores were idle",
                scan.maxTaskRowCount(),
                scan.rowCount(),
                scan.longestTaskMillis() / 1000.0),
            "use several input files, since gzip, JSON and one Parquet row group cannot be split;"
                + " for a database, set split-by",
            source.findLocation(option -> option.path().matches("path|table|query")).toString()));
  }
}
