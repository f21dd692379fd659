package dev.mortise.spi;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * An invalid value of one option. Mortise adds the file, line, column and stage to the message. To
 * report several errors at once, attach the others with {@link #addSuppressed}.
 */
public final class OptionException extends MortiseException {
  private static final long serialVersionUID = 1;

  private final String option;

  /**
   * Creates an error that is reported at an option's location.
   *
   * @param option its path in YAML, such as {@code keys} or {@code skew.factor}
   */
  public OptionException(String option, String message) {
    super(Kind.INVALID, message, null);
    this.option = option;
  }

  /** Throws the first error with the others suppressed. It returns if {@code errors} is empty. */
  public static void throwAll(List<OptionException> errors) {
    if (!errors.isEmpty()) {
      errors.stream().skip(1).forEach(errors.get(0)::addSuppressed);
      throw errors.get(0);
    }
  }

  public String option() {
    return option;
  }

  /** Returns this error and the suppressed ones of the same type. */
  public List<OptionException> listErrors() {
    return Stream.concat(Stream.of(this), Arrays.stream(getSuppressed()))
        .filter(OptionException.class::isInstance)
        .map(OptionException.class::cast)
        .toList();
  }
}
