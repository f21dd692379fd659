package dev.mortise.commit;

import dev.mortise.spi.Commit;
import dev.mortise.spi.CommitParticipant;
import dev.mortise.spi.CommitRejectedException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** The phase after the decision, which is the same in a run's own commit and in recovery. */
final class Completion {
  /**
   * The first participant that failed to complete.
   *
   * @param isWithdrawable whether the first participant rejected the commit, so that none of the
   *     given participants has changed
   */
  record Failure(CommitParticipant participant, Exception cause, boolean isWithdrawable) {}

  private Completion() {}

  /** Completes the participants in order, and stops at the first failure. */
  static Optional<Failure> completeAll(
      Commit commit,
      List<CommitParticipant> participants,
      Consumer<CommitParticipant> onCompleted) {
    for (int index = 0; index < participants.size(); index++) {
      CommitParticipant participant = participants.get(index);
      try {
        participant.complete(commit);
      } catch (Exception e) {
        return Optional.of(
            new Failure(participant, e, index == 0 && e instanceof CommitRejectedException));
      }
      onCompleted.accept(participant);
    }
    return Optional.empty();
  }
}
