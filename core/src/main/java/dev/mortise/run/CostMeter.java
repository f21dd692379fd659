package dev.mortise.run;

import dev.mortise.report.Cost;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Accumulates the metrics of successful tasks. */
public class CostMeter extends SparkListener {
  private Cost cost = Cost.NONE;

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd task) {
    if (task.taskInfo().successful()) {
      org.apache.spark.executor.TaskMetrics metrics = task.taskMetrics();
      // peakExecutionMemory includes a broadcast hash table and omits a shuffled one; the on-heap
      // and off-heap peaks do the reverse.
      long memory =
          Math.max(
              metrics.peakExecutionMemory(),
              metrics.peakOnHeapExecutionMemory() + metrics.peakOffHeapExecutionMemory());
      cost =
          cost.plus(
              new Cost(
                  metrics.shuffleWriteMetrics().bytesWritten(),
                  metrics.diskBytesSpilled(),
                  memory,
                  task.taskInfo().duration()));
    }
  }

  public synchronized Cost getCost() {
    return cost;
  }
}
