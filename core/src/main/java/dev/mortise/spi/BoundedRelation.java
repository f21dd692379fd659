package dev.mortise.spi;

import java.util.Optional;

/**
 * An optional interface for a source's Spark {@code BaseRelation} that has upper bounds on its
 * size. A join can then broadcast the source without measuring it first.
 */
public interface BoundedRelation {
  /**
   * Upper bounds on the size of the relation.
   *
   * @param rows the maximum row count
   * @param textBytes the maximum total size of all string values, in UTF-8
   */
  record Bounds(long rows, long textBytes) {}

  /** Returns empty if no bound is guaranteed, as for compressed text. */
  Optional<Bounds> bounds();
}
