package dev.mortise.transform;

import dev.mortise.spi.ColumnPairs;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SqlExpression;
import dev.mortise.spi.Tolerance;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** One rule of a {@code check} stage. It has exactly one test. */
public record CheckRule(
    @Option(
            doc =
                "The rule's name in messages and in the report. If omitted, it is derived from the"
                    + " test.")
        Optional<String> name,
    @Option(doc = "Test: none of these columns is NULL.") List<String> notNull,
    @Option(doc = "Test: no other row has the same values in these columns.") List<String> unique,
    @Option(doc = "Test: a column is within bounds.") Optional<Range> range,
    @Option(doc = "Test: a column has one of the listed values.") Optional<Accepted> accepted,
    @Option(doc = "Test: another stage has a row with the same keys.")
        Optional<References> references,
    @Option(doc = "Test: the number of rows is within bounds.") Optional<RowCount> rowCount,
    @Option(doc = "Test: a SQL predicate is true. NULL fails only this test and not-null.")
        Optional<SqlExpression> condition,
    @Option(doc = "The action for rows that fail.", orElse = "fail") Action onFail,
    @Option(
            doc =
                "The maximum number of failing rows before the run fails or warns. If omitted, 0,"
                    + " or unlimited for a quarantine.")
        Optional<Long> maxCount,
    @Option(doc = "The maximum fraction of failing rows, such as 0.01.")
        Optional<Double> maxRatio) {

  /** The action for rows that fail. */
  public enum Action {
    FAIL,
    WARN,
    QUARANTINE
  }

  public record Range(
      @Option(doc = "The column.") String column,
      @Option(doc = "Its lowest allowed value.") Optional<String> min,
      @Option(doc = "Its highest allowed value.") Optional<String> max) {
    public Range {
      if (min.isEmpty() && max.isEmpty()) {
        throw new OptionException("", "a range needs 'min' or 'max'");
      }
    }
  }

  public record Accepted(
      @Option(doc = "The column.") String column,
      @Option(doc = "Its allowed values.") List<String> values) {}

  public record References(
      @Option(doc = "The stage that contains the keys.") Input stage,
      @Option(doc = "Columns that must be equal: a list, or a map from this stage's to that one's.")
          ColumnPairs keys) {}

  public record RowCount(
      @Option(doc = "The minimum row count.", orElse = "0") long min,
      @Option(doc = "The maximum row count.") Optional<Long> max) {}

  public CheckRule {
    if (Stream.of(
                !notNull.isEmpty(),
                !unique.isEmpty(),
                range.isPresent(),
                accepted.isPresent(),
                references.isPresent(),
                rowCount.isPresent(),
                condition.isPresent())
            .filter(isSet -> isSet)
            .count()
        != 1) {
      throw new OptionException(
          "",
          "a rule needs exactly one of not-null, unique, range, accepted, references, row-count and"
              + " condition");
    }
    if (rowCount.isPresent()
        && (onFail == Action.QUARANTINE || maxCount.isPresent() || maxRatio.isPresent())) {
      throw new OptionException(
          "row-count",
          "row-count applies to the whole input, so it cannot be combined with quarantine,"
              + " max-count or max-ratio");
    }
    new Tolerance(maxCount, maxRatio).validate();
  }

  /**
   * A key rule without a quarantine is cheaper as its own query on the keys than as a flag on every
   * row.
   */
  boolean isCountedSeparately() {
    return onFail != Action.QUARANTINE && (references.isPresent() || !unique.isEmpty());
  }

  String getLabel() {
    return name.or(() -> range.map(test -> "range " + test.column()))
        .or(() -> accepted.map(test -> "accepted " + test.column()))
        .or(() -> references.map(test -> "references " + test.stage()))
        .or(() -> rowCount.map(test -> "row-count"))
        .or(() -> condition.map(SqlExpression::text))
        .orElse(
            notNull.isEmpty()
                ? "unique " + String.join(", ", unique)
                : "not-null " + String.join(", ", notNull));
  }

  /** Returns a description of the violation, or empty if the counts satisfy the rule. */
  Optional<String> findViolation(long failedRowCount, long totalRowCount) {
    if (rowCount.isPresent()) {
      RowCount bounds = rowCount.get();
      return Optional.of("there are " + totalRowCount + " rows")
          .filter(_ ->
              totalRowCount < bounds.min() || totalRowCount > bounds.max().orElse(totalRowCount));
    }
    String description = failedRowCount + " of " + totalRowCount + " rows fail";
    if (maxCount.isEmpty() && maxRatio.isEmpty()) {
      return Optional.of(description)
          .filter(_ -> failedRowCount > 0 && onFail != Action.QUARANTINE);
    }
    return new Tolerance(maxCount, maxRatio)
        .findExceededLimit(failedRowCount, totalRowCount)
        .map(limit -> description + ", above " + limit);
  }
}
