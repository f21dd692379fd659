package dev.mortise.advice;

import dev.mortise.join.Decision;
import dev.mortise.join.Setting;
import dev.mortise.join.SkewObstacle;
import java.util.Map;
import java.util.Optional;

/**
 * The execution metrics of a join that are not in its report.
 *
 * @param hasSkewedPartition whether an input shuffle partition is over twice the median size
 * @param inputRowCount the total of both sides, or 0 if Spark did not count them
 */
public record JoinExecutionMetrics(
    Optional<SkewObstacle> obstacle,
    boolean hasSkewedPartition,
    long inputRowCount,
    long spilledBytes,
    Decision decision,
    Map<String, Setting<String>> settings) {}
