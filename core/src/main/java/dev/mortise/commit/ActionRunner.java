package dev.mortise.commit;

import dev.mortise.spi.MortiseException;
import java.util.function.BiFunction;
import org.apache.commons.io.function.IORunnable;
import org.apache.commons.io.function.IOSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs I/O actions, and converts each failure to one that states the action and the commit's
 * outcome.
 */
final class ActionRunner {
  private static final Logger LOG = LoggerFactory.getLogger(ActionRunner.class);

  private final BiFunction<String, Throwable, MortiseException> describeFailure;
  private final CommitProgress progress;

  ActionRunner(
      BiFunction<String, Throwable, MortiseException> describeFailure, CommitProgress progress) {
    this.describeFailure = describeFailure;
    this.progress = progress;
  }

  void run(String description, IORunnable action) {
    try {
      action.run();
    } catch (Exception e) {
      throw createFailure(description, e);
    }
  }

  <T> T call(String description, IOSupplier<T> action) {
    try {
      return action.get();
    } catch (Exception e) {
      throw createFailure(description, e);
    }
  }

  /** Logs a failure, which must neither replace the run's outcome nor stop other clean-ups. */
  void runCleanup(String label, IORunnable action) {
    try {
      action.run();
    } catch (Exception e) {
      LOG.warn(
          "{}; the next run will retry",
          describeFailure.apply("cleaning up " + label, e).getMessage());
    }
  }

  MortiseException createFailure(String description, Exception cause) {
    MortiseException failure = describeFailure.apply(description, cause);
    return progress
        .describeOutcome()
        .map(outcome ->
            new MortiseException(failure.kind(), failure.getMessage() + "\n" + outcome, failure))
        .orElse(failure);
  }
}
