package dev.mortise.spark.adaptive;

import static dev.mortise.spark.compat.Scala.list;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.util.QueryExecutionListener;

/** Records the executed queries, and the output row count of each task. */
public final class ExecutionLog extends SparkListener implements QueryExecutionListener {
  private static final Set<String> OUTPUT_ROW_METRICS =
      Set.of("number of output rows", "Number of rows produced");
  private static final long TIMEOUT_MILLIS = 60_000;

  /**
   * The events since the previous {@link #drain}.
   *
   * @param rowsByMetric for each row count metric, the value of each partition
   * @param writtenAfterShuffle for each stage that read a shuffle, the rows that its tasks wrote
   */
  public record Entries(
      List<QueryExecution> queries,
      Map<Long, TaskRows> rowsByMetric,
      Map<Integer, LongSummaryStatistics> writtenAfterShuffle,
      Map<Integer, Long> spilledBytesByStage) {
    public static Entries empty() {
      return new Entries(new ArrayList<>(), new HashMap<>(), new HashMap<>(), new HashMap<>());
    }
  }

  /**
   * Only the last stage is recorded, because a sort also reads its input in an earlier stage to
   * sample it.
   */
  public record TaskRows(int stageId, Map<Integer, Task> byPartition) {}

  public record Task(long rowCount, long durationMillis) {}

  private final Set<Long> runningTasks = new HashSet<>();
  private Entries entries = Entries.empty();

  /** Waits until the running tasks end, for at most {@link #TIMEOUT_MILLIS}. */
  public synchronized void awaitTasks() throws InterruptedException {
    long deadline = System.currentTimeMillis() + TIMEOUT_MILLIS;
    for (long remainingMillis = TIMEOUT_MILLIS;
        remainingMillis > 0 && !runningTasks.isEmpty();
        remainingMillis = deadline - System.currentTimeMillis()) {
      wait(remainingMillis);
    }
  }

  @Override
  public synchronized void onTaskStart(SparkListenerTaskStart task) {
    runningTasks.add(task.taskInfo().taskId());
  }

  /**
   * Returns the events since the last call. It waits for the listener bus, which is asynchronous.
   */
  public Entries drain(SparkContext spark) {
    try {
      spark.listenerBus().waitUntilEmpty(TIMEOUT_MILLIS);
    } catch (TimeoutException e) {
      throw new IllegalStateException(
          "Spark's listener bus did not drain within 60 s, so the executed plan is unknown", e);
    }
    synchronized (this) {
      Entries drained = entries;
      entries = Entries.empty();
      return drained;
    }
  }

  @Override
  public synchronized void onSuccess(String action, QueryExecution query, long nanos) {
    entries.queries().add(query);
  }

  @Override
  public void onFailure(String action, QueryExecution query, Exception failure) {
    // The exception propagates to the run, and a failed query has no final plan.
  }

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd task) {
    runningTasks.remove(task.taskInfo().taskId());
    notifyAll();
    if (!task.taskInfo().successful()) {
      return;
    }
    entries
        .spilledBytesByStage()
        .merge(task.stageId(), task.taskMetrics().diskBytesSpilled(), Long::sum);
    if (task.taskMetrics().shuffleReadMetrics().recordsRead() > 0) {
      entries
          .writtenAfterShuffle()
          .computeIfAbsent(task.stageId(), stage -> new LongSummaryStatistics())
          .accept(task.taskMetrics().outputMetrics().recordsWritten());
    }
    for (AccumulableInfo metric : list(task.taskInfo().accumulables())) {
      if (metric.name().exists(OUTPUT_ROW_METRICS::contains)
          && metric.update().isDefined()
          && metric.update().get() instanceof Long rows
          && rows > 0) {
        TaskRows taskRows = entries.rowsByMetric().get(metric.id());
        if (taskRows == null || taskRows.stageId() < task.stageId()) {
          taskRows = new TaskRows(task.stageId(), new HashMap<>());
          entries.rowsByMetric().put(metric.id(), taskRows);
        }
        taskRows
            .byPartition()
            .put(task.taskInfo().partitionId(), new Task(rows, task.taskInfo().duration()));
      }
    }
  }
}
