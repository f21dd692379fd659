package dev.mortise.join;

import java.util.Optional;
import java.util.function.Function;

/**
 * An effective value and its source.
 *
 * @param source an option's name, a Spark key, or {@value #DERIVED}
 */
public record Setting<T>(T value, String source) {
  public static final String DERIVED = "derived";
  public static final String MEMORY = "memory";

  /** Returns the join's option if it is set, and otherwise the Spark setting if that is. */
  static <T> Optional<Setting<T>> findExplicit(
      Optional<T> option, String optionName, Optional<Setting<T>> sparkKey) {
    return option.map(value -> new Setting<>(value, optionName)).or(() -> sparkKey);
  }

  static <T> Setting<T> ofDerived(T value) {
    return new Setting<>(value, DERIVED);
  }

  public Setting<String> toText(Function<T, String> format) {
    return new Setting<>(format.apply(value), source);
  }

  public boolean isDerived() {
    return source.equals(DERIVED);
  }
}
