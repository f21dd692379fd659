package dev.mortise.benchmark;

import dev.mortise.run.CostMeter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Aggregates task metrics, and records task durations by stage. */
final class TaskMeter extends CostMeter {
  private final Map<Integer, List<Long>> millisByStage = new HashMap<>();

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd task) {
    super.onTaskEnd(task);
    if (task.taskInfo().successful()) {
      millisByStage
          .computeIfAbsent(task.stageId(), stage -> new ArrayList<>())
          .add(task.taskInfo().duration());
    }
  }

  synchronized Measurement toMeasurement(double seconds, double largestTaskShare) {
    long simulatedMillis =
        millisByStage.values().stream().mapToLong(TaskMeter::simulateMakespan).sum();
    return new Measurement(
        seconds,
        getCost().shuffleBytes(),
        getCost().peakMemoryBytes(),
        simulatedMillis / 1000.0,
        largestTaskShare);
  }

  /** Schedules the tasks in completion order, each on the earliest free slot. */
  private static long simulateMakespan(List<Long> tasks) {
    PriorityQueue<Long> slots =
        new PriorityQueue<>(Collections.nCopies(Measurement.SIMULATED_SLOTS, 0L));
    tasks.forEach(millis -> slots.add(slots.remove() + millis));
    return Collections.max(slots);
  }
}
