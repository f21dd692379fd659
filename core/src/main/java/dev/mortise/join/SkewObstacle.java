package dev.mortise.join;

/** Why AQE did not split a join's largest partition. */
public enum SkewObstacle {
  WITHIN_FACTOR,
  UNDER_THRESHOLD,
  SIDE_NEVER_SPLIT,
  MODE_OFF,
  ONE_PIECE,
  NEEDS_FORCE,
  REPARTITIONED,
  ONE_MAP_TASK,
  ALREADY_PARTITIONED,
  DISABLED
}
