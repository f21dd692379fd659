package dev.mortise.spi;

import java.util.Map;
import java.util.function.Supplier;

/**
 * Receives the events of a run, for example to export metrics. Methods are called on the driver,
 * one call at a time. An exception is logged and disables the listener, but does not fail the run.
 */
public interface RunListener {
  /** Called before the run builds its stages. */
  default void started(String pipeline) {}

  /** Called when a step starts and when one of its tasks ends. It must return quickly. */
  default void progressed(Progress progress) {}

  /** Called after the run has published or failed. */
  default void ended(Outcome outcome) {}

  /**
   * The progress of a step.
   *
   * @param step its description, such as {@code writing 'publish'}
   * @param tasks the number of tasks that Spark has scheduled, which grows as AQE plans more stages
   */
  record Progress(String step, int tasksDone, int tasks) {}

  /**
   * The result of a run.
   *
   * @param metrics keyed by names such as {@code seconds} and {@code stage.publish.rows}
   * @param reportJson supplies the text of report.json
   */
  record Outcome(
      String pipeline,
      boolean succeeded,
      Map<String, Number> metrics,
      Supplier<String> reportJson) {}
}
