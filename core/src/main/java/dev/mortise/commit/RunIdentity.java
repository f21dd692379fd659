package dev.mortise.commit;

import java.util.Optional;

/**
 * What makes a run a retry of an earlier one.
 *
 * @param runKey a hash of the pipeline's name and {@code --run-id}, if that was given
 * @param definition a hash of the pipeline and its parameters
 * @param inputs a hash of what its sources read
 * @param idempotent whether repeating the run leaves its targets as they are
 * @param isBackfill whether it is one day of a backfill, all of which have equal {@code inputs}
 */
public record RunIdentity(
    Optional<String> runKey,
    String definition,
    String inputs,
    boolean idempotent,
    boolean isBackfill) {
  /** The identity of a run that is never treated as a retry. */
  public static final RunIdentity ANONYMOUS =
      new RunIdentity(Optional.empty(), "", "", true, false);
}
