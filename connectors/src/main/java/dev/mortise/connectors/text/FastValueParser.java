package dev.mortise.connectors.text;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.Month;
import java.time.Year;
import java.time.ZoneOffset;
import java.time.temporal.TemporalAccessor;
import org.jspecify.annotations.Nullable;

/**
 * Parses canonical formats without regular expressions. Each method returns null for any other
 * text, which the general parsers handle.
 */
final class FastValueParser {
  private static final int MAX_LONG_DIGITS = 18;
  private static final int DATE_LENGTH = "2025-01-31".length();
  private static final int SECONDS_END = "2025-01-31 23:59:59".length();
  private static final int MICRO_DIGITS = 6;

  private FastValueParser() {}

  /** Parses digits with an optional minus sign and, if {@code allowsPoint}, a fraction. */
  static @Nullable BigDecimal parseNumber(String text, boolean allowsPoint) {
    int start = text.charAt(0) == '-' ? 1 : 0;
    long unscaled = 0;
    int scale = 0;
    for (int index = start; index < text.length(); index++) {
      char next = text.charAt(index);
      if (next >= '0' && next <= '9') {
        unscaled = 10 * unscaled + next - '0';
      } else if (next == '.'
          && allowsPoint
          && scale == 0
          && index > start
          && index < text.length() - 1) {
        scale = text.length() - 1 - index;
      } else {
        return null;
      }
    }
    if (text.length() == start) {
      return null;
    }
    return text.length() - start > MAX_LONG_DIGITS
        ? new BigDecimal(text)
        : BigDecimal.valueOf(start == 0 ? unscaled : -unscaled, scale);
  }

  static @Nullable LocalDate parseDate(String text) {
    return text.length() == DATE_LENGTH ? parseDatePrefix(text) : null;
  }

  /** Returns a {@code LocalDateTime}, or a {@code ZonedDateTime} if {@code text} ends in Z. */
  static @Nullable TemporalAccessor parseTimestamp(String text) {
    boolean utc = text.endsWith("Z");
    int end = text.length() - (utc ? 1 : 0);
    int fractionDigits = Math.max(0, end - SECONDS_END - 1);
    if (end < SECONDS_END
        || fractionDigits > MICRO_DIGITS
        || (end > SECONDS_END && (fractionDigits == 0 || text.charAt(SECONDS_END) != '.'))
        || (text.charAt(DATE_LENGTH) != ' ' && text.charAt(DATE_LENGTH) != 'T')
        || text.charAt(13) != ':'
        || text.charAt(16) != ':') {
      return null;
    }
    LocalDate date = parseDatePrefix(text);
    int hour = parseDigits(text, 11, 13);
    int minute = parseDigits(text, 14, 16);
    int second = parseDigits(text, 17, SECONDS_END);
    int nanos = parseDigits(text, SECONDS_END + 1, end);
    if (date == null
        || (hour | minute | second | nanos) < 0
        || hour > 23
        || minute > 59
        || second > 59) {
      return null;
    }
    for (int digit = fractionDigits; digit < 9; digit++) {
      nanos *= 10;
    }
    LocalDateTime local = date.atTime(hour, minute, second, nanos);
    return utc ? local.atZone(ZoneOffset.UTC) : local;
  }

  private static @Nullable LocalDate parseDatePrefix(String text) {
    int year = parseDigits(text, 0, 4);
    int month = parseDigits(text, 5, 7);
    int day = parseDigits(text, 8, DATE_LENGTH);
    boolean valid =
        text.charAt(4) == '-'
            && text.charAt(7) == '-'
            && year >= 0
            && month >= 1
            && month <= 12
            && day >= 1
            && day <= Month.of(month).length(Year.isLeap(year));
    return valid ? LocalDate.of(year, month, day) : null;
  }

  /** Returns -1 if the range contains a non-digit. */
  private static int parseDigits(String text, int from, int to) {
    int value = 0;
    for (int index = from; index < to; index++) {
      int digit = text.charAt(index) - '0';
      if (digit < 0 || digit > 9) {
        return -1;
      }
      value = 10 * value + digit;
    }
    return value;
  }
}
