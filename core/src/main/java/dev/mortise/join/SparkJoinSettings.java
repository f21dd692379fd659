package dev.mortise.join;

import java.util.Optional;

/** Spark's join settings, each present only if it is set explicitly. */
public record SparkJoinSettings(
    Optional<Setting<Long>> broadcastThreshold,
    Optional<Setting<Long>> adaptiveBroadcastThreshold,
    Optional<Setting<Long>> shuffleHashThreshold,
    Optional<Setting<Double>> skewFactor,
    Optional<Setting<Long>> skewThreshold,
    Optional<Setting<Long>> advisorySize,
    Optional<Setting<Boolean>> forceSplit) {

  public static final SparkJoinSettings NONE =
      new SparkJoinSettings(
          Optional.empty(),
          Optional.empty(),
          Optional.empty(),
          Optional.empty(),
          Optional.empty(),
          Optional.empty(),
          Optional.empty());
}
