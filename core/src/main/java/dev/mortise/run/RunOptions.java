package dev.mortise.run;

import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/**
 * The command-line options of a run.
 *
 * @param adaptive false disables AQE and all of Mortise's rewrites
 * @param now the current time for every stage and query of the run
 * @param runId a run whose id has already committed publishes nothing
 * @param backfill the parameter and its value, if the run is one day of a backfill
 */
public record RunOptions(
    boolean verify,
    boolean adaptive,
    Instant now,
    boolean fullRefresh,
    boolean hideKeys,
    Optional<String> runId,
    Map<String, String> backfill,
    RunReuse reuse) {
  /** Returns the options of a run that writes and verifies nothing. */
  public static RunOptions forDryRun(Instant now, boolean fullRefresh) {
    return new RunOptions(
        false, true, now, fullRefresh, false, Optional.empty(), Map.of(), RunReuse.NONE);
  }

  boolean isBackfill() {
    return !backfill.isEmpty();
  }

  public RunOptions withReuse(RunReuse newReuse) {
    return new RunOptions(verify, adaptive, now, fullRefresh, hideKeys, runId, backfill, newReuse);
  }
}
