package dev.mortise.join;

import dev.mortise.spi.ByteSize;

/**
 * The size of a join's input, after column pruning.
 *
 * @param rowBytes the rows in Spark's memory format, uncompressed
 * @param selectivity the estimated fraction of the rows that filters and joins keep
 */
public record SideSize(double rowCount, double rowBytes, Certainty certainty, double selectivity) {
  /** A hash table's slots and pointers, for each row. */
  private static final int TABLE_BYTES_PER_ROW = 32;

  /** The accuracy of a size. */
  public enum Certainty {
    /** Read from a finished shuffle. */
    MEASURED,
    /** Read from metadata, with nothing in between that drops or adds rows. */
    KNOWN,
    /** The actual size may be much smaller. */
    UPPER_BOUND,
    /** The actual size may be larger or smaller. */
    ESTIMATED
  }

  public SideSize(double rowCount, double rowBytes, Certainty certainty) {
    this(rowCount, rowBytes, certainty, 1);
  }

  /** Returns the expected size, for cost decisions only: it is no bound on memory. */
  public long getExpectedMemoryBytes() {
    return isLowerBound() ? getMemoryBytes() : (long) (getMemoryBytes() * selectivity);
  }

  /** Returns the size as a hash table, to which broadcast thresholds apply. */
  public long getMemoryBytes() {
    return (long) (rowBytes + rowCount * TABLE_BYTES_PER_ROW);
  }

  public boolean isUpperBound() {
    return certainty != Certainty.ESTIMATED;
  }

  boolean isLowerBound() {
    return certainty == Certainty.MEASURED || certainty == Certainty.KNOWN;
  }

  @Override
  public String toString() {
    String size = ByteSize.format(getMemoryBytes());
    return switch (certainty) {
      case MEASURED -> "measured at " + size;
      case KNOWN -> size;
      case UPPER_BOUND -> "at most " + size;
      case ESTIMATED -> "estimated at " + size;
    };
  }
}
