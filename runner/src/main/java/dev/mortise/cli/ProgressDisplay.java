package dev.mortise.cli;

import dev.mortise.spi.RunListener;
import java.io.PrintWriter;
import java.time.Duration;

/** Shows a run's progress: as a bar on a terminal, and otherwise as a periodic line. */
final class ProgressDisplay implements RunListener {
  /** Erases the line. The log's pattern starts with it too, so a log line replaces the bar. */
  private static final String ERASE_LINE = "\r\u001b[K";

  private static final int BAR_WIDTH = 24;
  private static final int MAX_STEP_LENGTH = 36;

  private final PrintWriter err;
  private final boolean isTerminal;
  private final long intervalNanos;
  private String step = "";
  private long lastUpdateNanos;

  ProgressDisplay(PrintWriter err, boolean isTerminal) {
    this.err = err;
    this.isTerminal = isTerminal;
    this.intervalNanos = (isTerminal ? Duration.ofMillis(100) : Duration.ofSeconds(15)).toNanos();
  }

  @Override
  public void progressed(Progress progress) {
    if (progress.step().equals(step) && System.nanoTime() - lastUpdateNanos < intervalNanos) {
      return;
    }
    step = progress.step();
    lastUpdateNanos = System.nanoTime();
    String tasks =
        progress.tasksDone() == 0
            ? ""
            : " " + progress.tasksDone() + "/" + progress.tasks() + " tasks";
    if (isTerminal) {
      int filled = BAR_WIDTH * progress.tasksDone() / Math.max(1, progress.tasks());
      err.print(
          ERASE_LINE
              + "["
              + "#".repeat(filled)
              + "-".repeat(BAR_WIDTH - filled)
              + "] "
              + org.apache.commons.lang3.StringUtils.abbreviate(step, MAX_STEP_LENGTH)
              + tasks);
    } else {
      err.println(step + (tasks.isEmpty() ? "" : ":" + tasks));
    }
    err.flush();
  }

  @Override
  public void ended(Outcome outcome) {
    if (isTerminal) {
      err.print(ERASE_LINE);
      err.flush();
    }
  }
}
