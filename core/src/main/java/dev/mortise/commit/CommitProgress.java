package dev.mortise.commit;

import dev.mortise.commit.CommitCoordinator.State;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** The state of the run's own commit, and the targets that it has changed. */
final class CommitProgress {
  private final Set<String> committedLabels = new TreeSet<>();
  private State state = State.UNDECIDED;

  State getState() {
    return state;
  }

  void setState(State state) {
    this.state = state;
  }

  void markCommitted(String label) {
    committedLabels.add(label);
  }

  boolean isCommitted(String label) {
    return committedLabels.contains(label);
  }

  /** Returns what a failure at this point means for the targets, or empty if none is affected. */
  Optional<String> describeOutcome() {
    return switch (state) {
      case UNKNOWN ->
          Optional.of(
              "the outcome of the commit is unknown, so nothing was cleaned up; run the pipeline"
                  + " again to resolve it");
      case DECIDED ->
          Optional.of(
              "the commit is decided and incomplete; remove the cause and run the pipeline again,"
                  + " which completes it and adds nothing twice");
      case UNDECIDED, COMPLETED ->
          committedLabels.isEmpty()
              ? Optional.empty()
              : Optional.of(
                  "%s had already committed; an append there is added again if the run is repeated"
                      .formatted(String.join(", ", committedLabels)));
    };
  }
}
