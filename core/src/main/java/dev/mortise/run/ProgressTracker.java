package dev.mortise.run;

import static java.util.stream.Collectors.joining;

import dev.mortise.graph.Pipeline;
import dev.mortise.graph.SecretDetector;
import dev.mortise.graph.StageSpec;
import dev.mortise.report.RunReport;
import dev.mortise.spi.RunListener;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Labels a run's jobs in Spark's UI, and reports their progress to the listeners. */
final class ProgressTracker extends CostMeter implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressTracker.class);
  private static final String STEP_PROPERTY = "mortise.step";
  private static final int MAX_STAGES_IN_DESCRIPTION = 8;

  private final SparkContext spark;
  private final Pipeline pipeline;
  private final List<RunListener> listeners;
  private final Set<Integer> sparkStages = new HashSet<>();
  private RunListener.Progress progress = new RunListener.Progress("", 0, 0);

  ProgressTracker(SparkContext spark, Pipeline pipeline, List<RunListener> listeners) {
    this.spark = spark;
    this.pipeline = pipeline;
    this.listeners = new ArrayList<>(listeners);
    spark.addSparkListener(this);
    notifyListeners(listener -> listener.started(pipeline.name()));
  }

  /** Labels the following jobs. Listeners are notified of the step only if it runs a job. */
  void labelJobs(String verb, StageSpec stage) {
    setJobDescription("%s '%s'".formatted(verb, stage.name()), "");
  }

  /** Begins a step that evaluates a sink and its upstream stages. */
  void beginSinkStep(String verb, StageSpec sink) {
    List<String> upstream =
        new ArrayList<>(
            pipeline.selectUpstream(List.of(sink), Set.of()).stages().stream()
                .map(StageSpec::name)
                .toList());
    upstream.remove(sink.name());
    Collections.reverse(upstream);
    String step = "%s '%s'".formatted(verb, sink.name());
    setJobDescription(
        step,
        " from "
            + upstream.stream().limit(MAX_STAGES_IN_DESCRIPTION).collect(joining(", "))
            + (upstream.size() > MAX_STAGES_IN_DESCRIPTION ? ", ..." : ""));
    updateProgress(new RunListener.Progress(step, 0, 0));
  }

  void setJobDescription(String step, String detail) {
    spark.setLocalProperty(STEP_PROPERTY, step);
    spark.setJobDescription(pipeline.name() + ": " + step + detail);
  }

  @Override
  public synchronized void onStageSubmitted(SparkListenerStageSubmitted stage) {
    String step = stage.properties() == null ? null : stage.properties().getProperty(STEP_PROPERTY);
    if (step != null) {
      if (!step.equals(progress.step())) {
        sparkStages.clear();
        progress = new RunListener.Progress(step, 0, 0);
      }
      sparkStages.add(stage.stageInfo().stageId());
      updateProgress(
          new RunListener.Progress(
              step, progress.tasksDone(), progress.tasks() + stage.stageInfo().numTasks()));
    }
  }

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd task) {
    super.onTaskEnd(task);
    if (task.taskInfo().successful()
        && sparkStages.contains(task.stageId())
        && progress.tasksDone() < progress.tasks()) {
      updateProgress(
          new RunListener.Progress(progress.step(), progress.tasksDone() + 1, progress.tasks()));
    }
  }

  private synchronized void updateProgress(RunListener.Progress next) {
    progress = next;
    notifyListeners(listener -> listener.progressed(next));
  }

  synchronized void finishRun(RunReport report) {
    RunListener.Outcome outcome =
        new RunListener.Outcome(
            report.pipeline(),
            report.status() == RunReport.Status.SUCCEEDED,
            report.toMetrics(),
            report::toJson);
    notifyListeners(listener -> listener.ended(outcome));
    // Spark may still deliver the last tasks' events.
    listeners.clear();
  }

  private synchronized void notifyListeners(Consumer<RunListener> event) {
    for (RunListener listener : List.copyOf(listeners)) {
      try {
        event.accept(listener);
      } catch (RuntimeException | LinkageError e) {
        listeners.remove(listener);
        LOG.warn(
            "Listener {} threw {}; it is disabled for this run",
            listener.getClass().getName(),
            SecretDetector.redact(e.toString(), pipeline));
      }
    }
  }

  @Override
  public void close() {
    spark.removeSparkListener(this);
    spark.setLocalProperty(STEP_PROPERTY, null);
    spark.setJobDescription(null);
  }
}
