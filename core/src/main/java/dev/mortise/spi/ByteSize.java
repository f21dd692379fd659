package dev.mortise.spi;

import java.io.Serializable;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A size such as {@code 64MB}. Units are powers of 1024, as in Spark. */
public record ByteSize(long bytes) implements Serializable {
  private static final Pattern SYNTAX =
      Pattern.compile("(\\d+(?:\\.\\d+)?)\\s*(?:(b)|([kmgt])(?:i?b)?)?", Pattern.CASE_INSENSITIVE);
  private static final List<String> UNITS = List.of("B", "KB", "MB", "GB", "TB");

  /**
   * Parses a number and a unit. Only zero may omit the unit.
   *
   * @throws IllegalArgumentException if {@code text} has any other form
   */
  public static ByteSize parse(String text) {
    Matcher matcher = SYNTAX.matcher(text.strip());
    if (!matcher.matches()) {
      throw new IllegalArgumentException("'" + text + "' is not a size; write one such as 64MB");
    }
    BigDecimal number = new BigDecimal(matcher.group(1));
    String prefix = matcher.group(3);
    if (prefix == null && matcher.group(2) == null && number.signum() != 0) {
      throw new IllegalArgumentException(
          "'%s' needs a unit (B, KB, MB, GB or TB), such as %sMB"
              .formatted(text, matcher.group(1)));
    }
    int exponent = prefix == null ? 0 : UNITS.indexOf(prefix.toUpperCase(Locale.ROOT) + "B");
    BigDecimal bytes = number.multiply(BigDecimal.valueOf(1024).pow(exponent));
    return new ByteSize(bytes.min(BigDecimal.valueOf(Long.MAX_VALUE)).longValue());
  }

  /** Formats a byte count for display, such as {@code 1.5 GB}. */
  public static String format(long bytes) {
    double value = (double) bytes;
    int unitIndex = 0;
    while (value >= 1024 && unitIndex < UNITS.size() - 1) {
      value /= 1024;
      unitIndex++;
    }
    return String.format(Locale.ROOT, "%.1f", value).replace(".0", "") + " " + UNITS.get(unitIndex);
  }

  @Override
  public String toString() {
    return format(bytes);
  }
}
