package dev.mortise.connectors.text;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAccessor;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Parses dates and timestamps in common locale formats. */
final class DateTimeParser {
  private static final Pattern YEAR_FIRST =
      Pattern.compile("(\\d{4})([-/.])(\\d{1,2})\\2(\\d{1,2})");
  private static final Pattern YEAR_LAST =
      Pattern.compile("(\\d{1,2})([-/.])(\\d{1,2})\\2(\\d{4})");
  private static final Pattern WITH_TIME =
      Pattern.compile(
          "(.+?)[T ]+(\\d{1,2}:\\d\\d(?::\\d\\d(?:\\.\\d{1,9})?)?) ?([AaPp][Mm])?"
              + " ?(Z|UTC|[+-]\\d\\d(?::?\\d\\d)?)?");
  private static final List<DateTimeFormatter> WITH_MONTH_NAME =
      Stream.of("d MMM uuuu", "d MMMM uuuu", "d-MMM-uuuu", "MMM d, uuuu", "MMMM d, uuuu")
          .map(pattern -> new TimePattern(pattern).createFormatter())
          .toList();

  private enum FieldOrder {
    DAY_FIRST,
    MONTH_FIRST
  }

  private final NotationDetector<FieldOrder, LocalDate> orderDetector =
      new NotationDetector<>(
          FieldOrder.class,
          null,
          DateTimeParser::parseInOrder,
          "is ambiguous between day first and month first; set date-format, such as dd/MM/yyyy");
  private final @Nullable DateTimeFormatter dateFormatter;
  private final @Nullable DateTimeFormatter timestampFormatter;

  private String fieldSeparator = "";

  DateTimeParser(FormatOptions options) {
    dateFormatter = options.datePattern() == null ? null : options.datePattern().createFormatter();
    timestampFormatter =
        options.timestampPattern() == null ? null : options.timestampPattern().createFormatter();
  }

  void observeValue(String text) {
    if (FastValueParser.parseDate(text) != null || FastValueParser.parseTimestamp(text) != null) {
      return;
    }
    Matcher parts = WITH_TIME.matcher(text);
    String day = parts.matches() ? parts.group(1) : text;
    orderDetector.observeValue(day);
    Matcher yearLast = YEAR_LAST.matcher(day);
    fieldSeparator = yearLast.matches() ? yearLast.group(2) : fieldSeparator;
  }

  void stopDetection() {
    orderDetector.stopDetection();
  }

  /** Returns the detected pattern of year-last dates, if any. */
  Optional<String> findDetectedPattern() {
    FieldOrder order =
        fieldSeparator.equals(".") ? FieldOrder.DAY_FIRST : orderDetector.getNotation();
    return order == null || fieldSeparator.isEmpty() || dateFormatter != null
        ? Optional.empty()
        : Optional.of(
            (order == FieldOrder.DAY_FIRST ? "d/M/yyyy" : "M/d/yyyy").replace("/", fieldSeparator));
  }

  LocalDate parseDate(String text) {
    LocalDate canonical = dateFormatter == null ? FastValueParser.parseDate(text) : null;
    if (canonical != null) {
      return canonical;
    }
    // Spreadsheets append 00:00:00 to dates.
    String day = text.replaceFirst("[T ]0?0:00(:00(\\.0+)?)?$", "");
    return (dateFormatter == null
            ? orderDetector.parseValue(day)
            : parseWithFormatter(day, dateFormatter))
        .orElseThrow(() ->
            new InvalidValueException(
                text, "is not a date in this file's format; set date-format"));
  }

  /** Returns a {@code LocalDateTime}, or a {@code ZonedDateTime} if {@code text} has an offset. */
  TemporalAccessor parseTimestamp(String text) {
    try {
      if (timestampFormatter != null) {
        return timestampFormatter.parseBest(text, ZonedDateTime::from, LocalDateTime::from);
      }
      TemporalAccessor canonical =
          dateFormatter == null ? FastValueParser.parseTimestamp(text) : null;
      if (canonical != null) {
        return canonical;
      }
      Matcher parts = WITH_TIME.matcher(text);
      if (!parts.matches()) {
        return parseDate(text).atStartOfDay();
      }
      LocalTime time =
          LocalTime.parse(parts.group(2).indexOf(':') == 1 ? "0" + parts.group(2) : parts.group(2));
      if (parts.group(3) != null && time.getHour() <= 12) {
        time =
            time.withHour(time.getHour() % 12 + (parts.group(3).equalsIgnoreCase("pm") ? 12 : 0));
      }
      if (!time.truncatedTo(ChronoUnit.MICROS).equals(time)) {
        throw new InvalidValueException(text, "exceeds Spark's microsecond precision");
      }
      LocalDateTime local = parseDate(parts.group(1)).atTime(time);
      return parts.group(4) == null ? local : local.atZone(ZoneId.of(parts.group(4)));
    } catch (DateTimeException e) {
      throw new InvalidValueException(text, "is not a timestamp; set timestamp-format");
    }
  }

  private static Optional<LocalDate> parseInOrder(FieldOrder order, String text) {
    Matcher parts = YEAR_FIRST.matcher(text);
    if (parts.matches()) {
      return createDate(parts.group(1), parts.group(3), parts.group(4));
    }
    parts = YEAR_LAST.matcher(text);
    if (parts.matches()) {
      // Every locale that separates date fields with points puts the day first.
      return order == FieldOrder.DAY_FIRST || parts.group(2).equals(".")
          ? createDate(parts.group(4), parts.group(3), parts.group(1))
          : createDate(parts.group(4), parts.group(1), parts.group(3));
    }
    return WITH_MONTH_NAME.stream()
        .flatMap(format -> parseWithFormatter(text, format).stream())
        .findFirst();
  }

  private static Optional<LocalDate> createDate(String year, String month, String day) {
    try {
      return Optional.of(
          LocalDate.of(Integer.parseInt(year), Integer.parseInt(month), Integer.parseInt(day)));
    } catch (DateTimeException e) {
      return Optional.empty();
    }
  }

  private static Optional<LocalDate> parseWithFormatter(String text, DateTimeFormatter format) {
    try {
      return Optional.of(LocalDate.parse(text, format));
    } catch (DateTimeException e) {
      return Optional.empty();
    }
  }
}
