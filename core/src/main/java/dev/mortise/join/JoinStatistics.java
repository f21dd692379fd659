package dev.mortise.join;

import java.util.List;
import java.util.Map;

/**
 * The statistics of a join at the time of a decision.
 *
 * @param hasKeys whether the condition has an equality between the two sides
 * @param reservedBroadcastBytes memory that the query's other broadcasts reserve
 * @param maxHashTableBytes for each side whose shuffle has finished, the size of the largest task's
 *     hash table
 */
public record JoinStatistics(
    JoinKind kind,
    boolean hasKeys,
    SideSize left,
    SideSize right,
    long reservedBroadcastBytes,
    Map<Side, Long> maxHashTableBytes) {

  SideSize getSize(Side side) {
    return side.select(left, right);
  }

  /** Returns both sides in ascending order of expected size. */
  List<Side> listSidesBySize() {
    return left.getExpectedMemoryBytes() < right.getExpectedMemoryBytes()
        ? List.of(Side.LEFT, Side.RIGHT)
        : List.of(Side.RIGHT, Side.LEFT);
  }
}
