package dev.mortise.yaml;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.time.temporal.Temporal;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The expression in {@code ${...}}: a name, optional time offsets and an optional format pattern,
 * as in {@code day - 1d | yyyy/MM}.
 */
record Placeholder(String name, String offsets, String pattern) {
  private static final String OFFSET = "\\s*([+-])\\s*(\\d{1,6})(h|d|w|mo|y)";
  private static final Pattern PARTS =
      Pattern.compile(
          "(?s)\\s*(?<name>.*?)(?<offsets>(?:"
              + OFFSET
              + "){0,9})\\s*(?:\\|\\s*(?<pattern>.*?)\\s*)?");
  private static final Map<String, ChronoUnit> UNITS =
      Map.of(
          "h",
          ChronoUnit.HOURS,
          "d",
          ChronoUnit.DAYS,
          "w",
          ChronoUnit.WEEKS,
          "mo",
          ChronoUnit.MONTHS,
          "y",
          ChronoUnit.YEARS);
  private static final int MAX_LENGTH = 200;

  static Placeholder parse(String text) {
    Matcher parts = PARTS.matcher(text);
    return text.length() <= MAX_LENGTH && parts.matches()
        ? new Placeholder(
            parts.group("name"),
            parts.group("offsets"),
            Objects.toString(parts.group("pattern"), ""))
        : new Placeholder(text, "", "");
  }

  /**
   * Throws IllegalArgumentException if the offsets or the pattern do not apply to {@code value}.
   */
  String format(Object value, ZoneId zone) {
    if (offsets.isEmpty() && pattern.isEmpty()) {
      return value instanceof BigDecimal number ? number.toPlainString() : value.toString();
    }
    if (!(value instanceof Temporal temporal)) {
      throw new IllegalArgumentException(
          "'%s' is not a date; declare it as {type: date}".formatted(name));
    }
    if (pattern.contains("Y") && !pattern.contains("w")) {
      throw new IllegalArgumentException(
          "the pattern letter Y is the week-based year, which differs from the calendar year around"
              + " January 1; write yyyy");
    }
    try {
      Temporal time = temporal instanceof Instant instant ? instant.atZone(zone) : temporal;
      for (MatchResult offset : Pattern.compile(OFFSET).matcher(offsets).results().toList()) {
        time =
            time.plus(
                Long.parseLong(offset.group(1) + offset.group(2)),
                requireNonNull(UNITS.get(offset.group(3))));
      }
      if (!pattern.isEmpty()) {
        return DateTimeFormatter.ofPattern(pattern, Locale.ENGLISH).format(time);
      }
      return time instanceof ZonedDateTime zoned ? zoned.toInstant().toString() : time.toString();
    } catch (DateTimeException e) {
      throw new IllegalArgumentException(
          "cannot apply the offset or pattern to '%s': %s".formatted(name, e.getMessage()), e);
    }
  }
}
