package dev.mortise.cli;

import static java.util.Objects.requireNonNull;

import dev.mortise.spi.MortiseException;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A parameter and its inclusive range of dates, with one run for each date. */
record Backfill(String parameter, LocalDate first, LocalDate last) {
  private static final int MAX_DAYS = 3_660;

  static Backfill parse(String text) {
    String[] parts = text.split("=|\\.\\.", -1);
    try {
      if (parts.length == 3) {
        Backfill backfill =
            new Backfill(parts[0], LocalDate.parse(parts[1]), LocalDate.parse(parts[2]));
        if (!backfill.last.isBefore(backfill.first)
            && backfill.last.isBefore(backfill.first.plusDays(MAX_DAYS))) {
          return backfill;
        }
      }
    } catch (DateTimeException e) {
      throw MortiseException.invalid("--backfill: " + e.getMessage());
    }
    throw MortiseException.invalid(
        "--backfill takes a parameter and up to %d days in order, such as day=2025-03-01..2025-03-31"
            .formatted(MAX_DAYS));
  }

  List<Map<String, String>> listRunParameters() {
    return first
        .datesUntil(last.plusDays(1))
        .map(day -> Map.of(parameter, day.toString()))
        .toList();
  }

  /** Returns the advice after the failure of one run, if there were runs before it. */
  Optional<String> describeRemainder(Map<String, String> failedRun) {
    String day = requireNonNull(failedRun.get(parameter));
    return Optional.of(
            "the days before %1$s are published; to run only the others, pass --backfill %2$s=%1$s..%3$s"
                .formatted(day, parameter, last))
        .filter(_ -> !day.equals(first.toString()));
  }
}
