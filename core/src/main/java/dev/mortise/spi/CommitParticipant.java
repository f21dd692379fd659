package dev.mortise.spi;

import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * A target that commits atomically with the other targets of a run. Every participant is prepared
 * and confirmed, one durable decision is recorded, and every participant is completed and released.
 *
 * <p>The process may terminate at any point. The next run that opens the target calls {@link
 * #listPrepared}, completes each commit that was decided, and releases all of them. A participant
 * must therefore hold a lock on its target from its construction until it is closed, and closing it
 * must keep whatever a prepared commit needs.
 */
public interface CommitParticipant {
  /** Returns a name that is the same in every run that writes this target, such as its URL. */
  String getTarget();

  /** Returns durable storage next to the target, in which the decision can be recorded. */
  default Optional<CommitLog> getCommitLog() {
    return Optional.empty();
  }

  /** Returns whether writing the same rows twice leaves the target as writing them once does. */
  default boolean isIdempotent() {
    return false;
  }

  /**
   * Returns whether {@link #complete} may throw {@link CommitRejectedException}. Such participants
   * are completed first.
   */
  default boolean canReject() {
    return false;
  }

  /** Returns false if the target has been deleted, so that no earlier commit's rows are in it. */
  default boolean exists() throws IOException {
    return true;
  }

  /**
   * Returns a text that changes whenever the target's content does. Without one, {@code
   * --skip-unchanged} skips no run.
   */
  default Optional<String> findVersion() throws IOException {
    return Optional.empty();
  }

  /** Returns the commits that earlier runs prepared and did not release. */
  List<Commit> listPrepared() throws IOException;

  /**
   * Returns whether {@link #complete} has changed the target. That proves that the commit was
   * decided, even if its log has been lost.
   */
  default boolean hasStartedCompletion(Commit commit) throws IOException {
    return false;
  }

  /**
   * Completes a decided commit in a sink that this run does not write, or fails. It runs in
   * recovery before a state is completed, which would otherwise advance past rows that the sink
   * lacks.
   *
   * @param target the sink's {@link #getTarget}
   */
  default void completeOtherSink(Commit commit, String target) throws IOException {}

  /**
   * Durably records the commit and the staged rows, without changing what readers see. Every check
   * that can reject the rows belongs here.
   */
  void prepare(Commit commit) throws IOException;

  /** Fails if the commit cannot be completed. It runs after every participant is prepared. */
  default void confirm(Commit commit) throws IOException {}

  /**
   * Runs in recovery, on every participant of a decided commit before any is completed. It restores
   * what {@link #prepare} held only in memory, such as an open transaction.
   */
  default void resume(Commit commit) throws IOException {}

  /**
   * Makes the rows visible. It may be called again after a partial or a full success, in another
   * process and with other options, and must then add nothing twice.
   */
  void complete(Commit commit) throws IOException;

  /**
   * Deletes the record and the staged rows of a commit that is complete or will never be decided.
   * It is also called after {@link #prepare} has failed.
   */
  void release(Commit commit) throws IOException;
}
