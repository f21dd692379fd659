package dev.mortise.join;

/**
 * Computes the initial partition count of a query's shuffles. AQE coalesces the small partitions.
 */
public final class PartitionCount {
  private static final int SPARK_DEFAULT = 200;

  private static final long SCANNED_BYTES_PER_PARTITION = 16L << 20;

  /** At this count, a few hot keys do not affect the median partition size. */
  private static final int PARTITIONS_PER_TASK = 8;

  private static final long BYTES_PER_PARTITION = 128L << 20;

  /** Above this count, Spark averages block sizes, which hides skew. */
  private static final int MAX_PARTITION_COUNT = 2_000;

  private PartitionCount() {}

  /** Takes the uncompressed bytes that a query scans, and those that its largest join shuffles. */
  public static int compute(double scannedBytes, double shuffleBytes, ClusterResources cluster) {
    // Each task writes a file for each partition, so a small query is faster with fewer than
    // Spark's default.
    double minCount =
        Math.min(
            SPARK_DEFAULT,
            Math.max(
                PARTITIONS_PER_TASK * cluster.getTargetTaskCount(),
                scannedBytes / SCANNED_BYTES_PER_PARTITION));
    double targetCount = Math.max(cluster.getTargetTaskCount(), shuffleBytes / BYTES_PER_PARTITION);
    return (int) Math.max(minCount, Math.min(MAX_PARTITION_COUNT, targetCount));
  }
}
