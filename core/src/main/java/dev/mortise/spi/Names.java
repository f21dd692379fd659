package dev.mortise.spi;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.joining;

import java.util.Collection;
import java.util.Locale;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Formats identifiers, and suggests corrections for unknown ones. */
public final class Names {
  private static final int MAX_LISTED_NAMES = 12;

  private Names() {}

  /** Converts {@code pieceSize} or {@code SORT_MERGE} to kebab-case. */
  public static String toKebabCase(String javaName) {
    return javaName
        .replaceAll("([a-z0-9])([A-Z])", "$1-$2")
        .replace('_', '-')
        .toLowerCase(Locale.ROOT);
  }

  /** Returns an enum constant as it is written in YAML. */
  public static String toKebabCase(Enum<?> constant) {
    return toKebabCase(constant.name());
  }

  /** Quotes a column name, which may contain any character, as a Spark SQL identifier. */
  public static String quoteIdentifier(String column) {
    return "`" + column.replace("`", "``") + "`";
  }

  /**
   * Returns a suffix for a message about an unknown name: the closest match, or else the valid
   * names.
   */
  public static String formatSuggestion(String unknownName, Collection<String> knownNames) {
    if (knownNames.isEmpty()) {
      return "";
    }
    String choices = knownNames.stream().limit(MAX_LISTED_NAMES).collect(joining(", "));
    return findClosest(unknownName, knownNames)
        .map(name -> "; did you mean '" + name + "'?")
        .orElse("; choose from " + choices + (knownNames.size() > MAX_LISTED_NAMES ? ", ..." : ""));
  }

  /** Returns the closest known name within an edit distance of 1 to 3, depending on the length. */
  public static Optional<String> findClosest(String unknownName, Collection<String> knownNames) {
    int maxDistance = Math.min(3, Math.max(1, (unknownName.length() + 2) / 3));
    LevenshteinDistance distance = new LevenshteinDistance(maxDistance);
    ToIntFunction<String> editDistance =
        name -> distance.apply(toKebabCase(unknownName), toKebabCase(name));
    return knownNames.stream()
        .filter(name -> editDistance.applyAsInt(name) >= 0)
        .min(comparingInt(editDistance));
  }
}
