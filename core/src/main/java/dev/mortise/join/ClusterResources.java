package dev.mortise.join;

import dev.mortise.spi.ByteSize;

/**
 * The cores and memory that are available to a job.
 *
 * @param cores total task slots
 * @param maxResultBytes the maximum size of one job's results on the driver
 * @param taskMemoryBytes execution memory of each running task
 * @param nativeTaskMemoryBytes off-heap memory of each running task under a native engine, and
 *     otherwise 0
 */
public record ClusterResources(
    int cores,
    int executors,
    long driverHeapBytes,
    long executorHeapBytes,
    long maxResultBytes,
    long taskMemoryBytes,
    long nativeTaskMemoryBytes) {

  private static final long SPARK_BROADCAST_LIMIT = 8L << 30;

  /** During its build, a broadcast is held as rows, as a hash table that doubles, and as blocks. */
  private static final int HEAP_PER_BROADCAST_BYTE = 5;

  private static final int TASKS_PER_CORE = 3;

  /** Returns a task count per stage at which the cores finish at about the same time. */
  public int getTargetTaskCount() {
    return TASKS_PER_CORE * cores;
  }

  /** Returns the bytes that all broadcasts of one query may use together. */
  public long getBroadcastCapacity() {
    long heap = Math.min(driverHeapBytes, executorHeapBytes) / HEAP_PER_BROADCAST_BYTE;
    return Math.min(
        Math.min(heap, getMaxNativeHashTableBytes()),
        Math.min(maxResultBytes, SPARK_BROADCAST_LIMIT));
  }

  public boolean isNative() {
    return nativeTaskMemoryBytes > 0;
  }

  /** Each native task builds its own hash table, which cannot spill. */
  long getMaxNativeHashTableBytes() {
    return isNative() ? nativeTaskMemoryBytes / 2 : Long.MAX_VALUE;
  }

  /** Names the limit that determines {@link #getBroadcastCapacity}. */
  String describeBroadcastCapacity() {
    if (getBroadcastCapacity() == maxResultBytes) {
      return "spark.driver.maxResultSize";
    }
    if (getBroadcastCapacity() == getMaxNativeHashTableBytes()) {
      return "half of a task's share of spark.memory.offHeap.size";
    }
    if (getBroadcastCapacity() == SPARK_BROADCAST_LIMIT) {
      return "Spark's broadcast size limit";
    }
    return "a fifth of the %s's %s of memory"
        .formatted(
            driverHeapBytes <= executorHeapBytes ? "driver" : "executor",
            ByteSize.format(Math.min(driverHeapBytes, executorHeapBytes)));
  }
}
