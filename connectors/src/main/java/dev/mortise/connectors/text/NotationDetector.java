package dev.mortise.connectors.text;

import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Detects which of two notations a file uses, such as day first or month first. A value that is
 * valid in only one notation decides it for the whole file.
 */
final class NotationDetector<N extends Enum<N>, V> {
  private final List<N> notations;
  private final BiFunction<N, String, Optional<V>> parser;
  private final String ambiguityMessage;
  private final boolean configured;
  private @Nullable N notation;
  private int voteMargin;
  private boolean detecting = true;

  /**
   * Creates a detector for an enum of two notations.
   *
   * @param notation the configured notation, or null to detect it
   * @param ambiguityMessage the error for a value that parses differently in each notation
   */
  NotationDetector(
      Class<N> notations,
      @Nullable N notation,
      BiFunction<N, String, Optional<V>> parser,
      String ambiguityMessage) {
    this.notations = List.of(notations.getEnumConstants());
    this.notation = notation;
    this.configured = notation != null;
    this.parser = parser;
    this.ambiguityMessage = ambiguityMessage;
  }

  /** Counts a sample value as a vote, so that one malformed record cannot decide the notation. */
  void observeValue(String text) {
    List<N> matching =
        configured
            ? List.of()
            : notations.stream()
                .filter(candidate -> parser.apply(candidate, text).isPresent())
                .toList();
    if (matching.size() == 1) {
      voteMargin += matching.get(0) == notations.get(0) ? 1 : -1;
      notation = voteMargin == 0 ? null : notations.get(voteMargin > 0 ? 0 : 1);
      detecting &= voteMargin != 0;
    }
  }

  /** Selects {@code candidate} if no value has voted, and returns whether it did. */
  boolean assumeNotation(N candidate) {
    boolean undecided = notation == null && detecting;
    notation = undecided ? candidate : notation;
    return undecided;
  }

  /** The splits of a file are read independently, and must not detect different notations. */
  void stopDetection() {
    detecting = false;
  }

  @Nullable N getNotation() {
    return notation;
  }

  /** Returns empty if {@code text} is not a valid value. */
  Optional<V> parseValue(String text) {
    if (notation == null && detecting) {
      observeValue(text);
    }
    if (notation != null) {
      return parser.apply(notation, text);
    }
    Optional<V> first = parser.apply(notations.get(0), text);
    Optional<V> second = parser.apply(notations.get(1), text);
    if (first.isPresent() && second.isPresent() && !first.equals(second)) {
      throw InvalidValueException.ofAmbiguousValue(text, ambiguityMessage);
    }
    return first.or(() -> second);
  }
}
