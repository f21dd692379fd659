package dev.mortise.connectors.publish;

import java.util.List;
import java.util.Map;

/**
 * The write mode and directory layout of a sink's target.
 *
 * @param declaredPartitions partitions that are replaced even when no row is written to them
 * @param singleFile whether the target is one file instead of a directory
 * @param allowEmpty whether an overwrite with no rows may delete the target's rows
 */
public record Layout(
    WriteMode mode,
    List<String> partitionBy,
    List<Map<String, String>> declaredPartitions,
    boolean singleFile,
    boolean allowEmpty) {
  public Layout(
      WriteMode mode, List<String> partitionBy, List<Map<String, String>> declaredPartitions) {
    this(mode, partitionBy, declaredPartitions, false, false);
  }

  boolean replacesPartitions() {
    return mode == WriteMode.OVERWRITE && !partitionBy.isEmpty();
  }
}
