package dev.mortise.connectors.text;

import java.io.Serializable;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.util.Locale;

/** The option value for a {@link DateTimeFormatter} pattern. */
public record TimePattern(String pattern) implements Serializable {
  public static TimePattern parse(String text) {
    TimePattern parsed = new TimePattern(text);
    var _ = parsed.createFormatter();
    return parsed;
  }

  /** Resolves strictly, so that February 31 is an error instead of February 28. */
  DateTimeFormatter createFormatter() {
    return new DateTimeFormatterBuilder()
        .parseCaseInsensitive()
        .appendPattern(pattern)
        .parseDefaulting(ChronoField.ERA, 1)
        .toFormatter(Locale.US)
        .withResolverStyle(ResolverStyle.STRICT);
  }
}
