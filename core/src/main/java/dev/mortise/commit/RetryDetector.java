package dev.mortise.commit;

import dev.mortise.spi.MortiseException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Matches a run against the decisions of earlier runs, so that a retry does not commit twice. */
final class RetryDetector {
  private final CommitTargets targets;
  private final DecisionStore decisions;
  private final ActionRunner actions;

  /**
   * An earlier commit of the same run.
   *
   * @param unfinishedDecisions its decisions that remain to be retired
   */
  record Match(List<DecisionStore.Entry> unfinishedDecisions) {}

  RetryDetector(CommitTargets targets, DecisionStore decisions, ActionRunner actions) {
    this.targets = targets;
    this.decisions = decisions;
    this.actions = actions;
  }

  boolean isInterrupted(String runKey) {
    return !listUnfinished(decision -> decision.hasRunKey(runKey)).isEmpty();
  }

  Optional<Match> findByRunKey(String runKey) {
    // A decision is copied to its run key before it is deleted, so this read order cannot miss it.
    List<DecisionStore.Entry> unfinished = listUnfinished(decision -> decision.hasRunKey(runKey));
    Optional<CommitDecision> decision =
        unfinished.isEmpty()
            ? actions.call(DecisionStore.READ_DESCRIPTION, () -> decisions.findRetired(runKey))
            : Optional.of(unfinished.getFirst().decision());
    if (decision.isPresent() && !decision.get().targets().containsAll(targets.listTargetNames())) {
      throw MortiseException.invalid(
          "--run-id: a run with this id has committed, but to other targets: %s; use a new id"
              .formatted(decision.get().targets()));
    }
    return decision.map(_ -> new Match(filterRecovered(unfinished)));
  }

  Optional<Match> findByFingerprint(RunIdentity identity) {
    List<DecisionStore.Entry> matches =
        filterRecovered(
            listUnfinished(decision ->
                decision.hasFingerprintOf(identity)
                    && identity.runKey().map(decision::hasRunKey).orElse(true)));
    return matches.isEmpty() || hasDeletedAppendTarget()
        ? Optional.empty()
        : Optional.of(new Match(matches));
  }

  /** Prevents a later run from being treated as a retry of a commit that this run supersedes. */
  void retireSuperseded(RunIdentity identity) {
    filterRecovered(listUnfinished(decision -> decision.isSupersededBy(identity)))
        .forEach(entry -> actions.run("cleaning the commit log", entry::retire));
  }

  /** A target that was appended to and then deleted must be written again. */
  private boolean hasDeletedAppendTarget() {
    return targets.listParticipants().stream()
        .anyMatch(participant ->
            !participant.isIdempotent()
                && !actions.call(
                    "inspecting " + targets.getLabel(participant), participant::exists));
  }

  private List<DecisionStore.Entry> listUnfinished(Predicate<CommitDecision> filter) {
    return actions.call(DecisionStore.READ_DESCRIPTION, decisions::listUnfinished).stream()
        .filter(entry -> filter.test(entry.decision()))
        .toList();
  }

  /** Keeps the decisions all of whose targets this run has recovered. */
  private List<DecisionStore.Entry> filterRecovered(List<DecisionStore.Entry> entries) {
    List<String> targetNames = targets.listTargetNames();
    return entries.stream()
        .filter(entry -> targetNames.containsAll(entry.decision().targets()))
        .toList();
  }
}
