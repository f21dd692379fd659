package dev.mortise.run;

import dev.mortise.compiler.Failures;
import dev.mortise.compiler.RunContext;
import dev.mortise.graph.Pipeline;
import dev.mortise.graph.StageGraph;
import dev.mortise.graph.StageSpec;
import dev.mortise.spark.PlanningSession;
import dev.mortise.spark.SinkQueries;
import dev.mortise.spi.Destination;
import dev.mortise.verify.ExecutedJoin;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Executes a sink's queries, which write its rows to a staging location. */
final class SinkStager {
  private final Pipeline pipeline;
  private final PlanningSession session;
  private final RunContext context;
  private final ProgressTracker progress;
  private final Consumer<ExecutedJoin> onUnverifiedJoin;

  /** The first sink's rows, while they must count for the last check. */
  private Optional<Dataset<Row>> fusedRows = Optional.empty();

  /** {@code onUnverifiedJoin} receives each join of a sink that fails. */
  SinkStager(
      Pipeline pipeline,
      PlanningSession session,
      RunContext context,
      ProgressTracker progress,
      Consumer<ExecutedJoin> onUnverifiedJoin) {
    this.pipeline = pipeline;
    this.session = session;
    this.context = context;
    this.progress = progress;
    this.onUnverifiedJoin = onUnverifiedJoin;
  }

  /**
   * Runs the checks, but may leave the last one to the first sink, if a failure can discard what it
   * stages.
   */
  void runChecks(Map<StageSpec, Destination> destinations) {
    progress.setJobDescription("running the checks", "");
    destinations.entrySet().stream()
        .limit(1)
        .filter(sink -> sink.getValue().canDiscardStaging() && !session.getEngine().isNative())
        .findFirst()
        .ifPresentOrElse(
            sink -> fusedRows = context.runChecksOrFuse(getInput(sink.getKey())),
            context::runChecks);
  }

  /** Runs the fused check, which has its counts if the first sink was staged. */
  private void finishChecks() {
    fusedRows = Optional.empty();
    context.runChecks();
  }

  private Dataset<Row> getInput(StageSpec sink) {
    return context.findOutput(sink.inputs().getFirst()).orElseThrow();
  }

  StagedSink stage(StageSpec sink, Destination destination) {
    progress.beginSinkStep("writing", sink);
    Dataset<Row> rows = getInput(sink);
    long start = System.nanoTime();
    SinkQueries queries = session.beginSink(sink.name(), rows);

    try (queries) {
      destination.stage(fusedRows.orElse(rows));
    } catch (Exception e) {
      session.awaitCancelledTasks();
      queries.listJoins().forEach(onUnverifiedJoin);
      // The rows that the fused check rejects may have caused the failure.
      finishChecks();
      throw Failures.describe(sink.getLabel(), e);
    }
    finishChecks();
    context.setStagedOutput(
        sink.name(),
        queries.countWrittenFiles(),
        () ->
            !readsOnlyRejectedRows(sink)
                && context
                    .metrics
                    .findRowCount(sink.name())
                    .or(queries::findWrittenRowCount)
                    .map(count -> count == 0)
                    .orElseGet(rows::isEmpty));
    return new StagedSink(
        sink, destination, rows, queries, Duration.ofNanos(System.nanoTime() - start));
  }

  /** Registers a sink whose rows an earlier run staged. */
  void adopt(StageSpec sink, long rowCount) {
    finishChecks();
    context.setStagedOutput(sink.name(), 0, () -> rowCount == 0 && !readsOnlyRejectedRows(sink));
  }

  /** A sink of rejected rows is expected to be empty. */
  private boolean readsOnlyRejectedRows(StageSpec sink) {
    Set<String> derived = new HashSet<>();
    for (StageSpec stage : pipeline.stages()) {
      if (!stage.inputs().isEmpty()
          && stage.inputs().stream()
              .allMatch(input ->
                  input.name().endsWith(".rejected")
                      || derived.contains(StageGraph.getStageName(input)))) {
        derived.add(stage.name());
      }
    }
    return derived.contains(sink.name());
  }
}
