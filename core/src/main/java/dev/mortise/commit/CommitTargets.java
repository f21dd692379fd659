package dev.mortise.commit;

import static java.util.Objects.requireNonNull;

import dev.mortise.spi.CommitParticipant;
import dev.mortise.spi.Destination;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/** The destinations and the commit participants of one run, with their labels for messages. */
final class CommitTargets {
  private final SequencedMap<String, Destination> destinations = new LinkedHashMap<>();
  private final List<CommitParticipant> participants = new ArrayList<>();
  private final IdentityHashMap<Object, String> labels = new IdentityHashMap<>();

  void addSink(String label, Destination destination) {
    destinations.put(label, destination);
    labels.put(destination, label);
    if (destination instanceof CommitParticipant participant) {
      participants.add(participant);
    }
  }

  void addParticipant(String label, CommitParticipant participant) {
    labels.put(participant, label);
    participants.add(participant);
  }

  String getLabel(Object target) {
    return requireNonNull(labels.get(target));
  }

  boolean isSink(CommitParticipant participant) {
    return destinations.containsKey(getLabel(participant));
  }

  /** Returns the sinks' destinations by label, in the order in which they were opened. */
  SequencedMap<String, Destination> getDestinations() {
    return Collections.unmodifiableSequencedMap(destinations);
  }

  List<Destination> listNonTransactionalDestinations() {
    return destinations.values().stream()
        .filter(destination -> !(destination instanceof CommitParticipant))
        .toList();
  }

  List<CommitParticipant> listParticipants() {
    return List.copyOf(participants);
  }

  /** Participants that can reject go first, while the decision can still be withdrawn. */
  List<CommitParticipant> listParticipantsInCompletionOrder() {
    return participants.stream()
        .sorted(Comparator.comparing(participant -> !participant.canReject()))
        .toList();
  }

  List<String> listTargetNames() {
    return participants.stream().map(CommitParticipant::getTarget).toList();
  }
}
