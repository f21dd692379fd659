package dev.mortise.connectors.jdbc.dialect;

import dev.mortise.connectors.jdbc.client.BoundSql;
import dev.mortise.connectors.jdbc.client.DatabaseColumn;
import dev.mortise.connectors.jdbc.client.FilterTranslator;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneRules;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.sources.And;
import org.apache.spark.sql.sources.EqualTo;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.GreaterThan;
import org.apache.spark.sql.sources.GreaterThanOrEqual;
import org.apache.spark.sql.sources.In;
import org.apache.spark.sql.sources.IsNotNull;
import org.apache.spark.sql.sources.IsNull;
import org.apache.spark.sql.sources.LessThan;
import org.apache.spark.sql.sources.LessThanOrEqual;
import org.apache.spark.sql.sources.Not;
import org.apache.spark.sql.sources.Or;
import org.apache.spark.sql.sources.StringStartsWith;
import org.jspecify.annotations.Nullable;

/** Translates the filters that PostgreSQL is certain to evaluate as Spark does. */
final class PostgresFilterTranslator implements FilterTranslator {
  private static final int MAX_IN_VALUES = 1_000;

  /** Spark passes a filter's time as a java.sql value, which is rebased before this year. */
  private static final int MIN_YEAR = 1901;

  private static final int MAX_YEAR = 9999;

  private final Map<String, DatabaseColumn> columns;
  private final UnaryOperator<String> quoter;
  private final boolean isUtf8;

  /** {@code isUtf8} is whether the server stores text in the encoding that Spark compares. */
  PostgresFilterTranslator(
      Map<String, DatabaseColumn> columns, UnaryOperator<String> quoter, boolean isUtf8) {
    this.columns = columns;
    this.quoter = quoter;
    this.isUtf8 = isUtf8;
  }

  @Override
  public Optional<BoundSql> translate(Filter filter) {
    return switch (filter) {
      case And and -> translateBinary(and.left(), " AND ", and.right());
      case Or or -> translateBinary(or.left(), " OR ", or.right());
      case Not not -> translate(not.child()).map(sql -> sql.wrap("(NOT ", ")"));
      case IsNull predicate ->
          findOperand(predicate.attribute())
              .map(operand -> new BoundSql("(" + operand + " IS NULL)"));
      case IsNotNull predicate ->
          findOperand(predicate.attribute())
              .map(operand -> new BoundSql("(" + operand + " IS NOT NULL)"));
      case EqualTo predicate ->
          translateComparison(predicate.attribute(), "(%s = ?)", predicate.value());
      case LessThan predicate ->
          translateComparison(predicate.attribute(), "(%s < ?)", predicate.value());
      case LessThanOrEqual predicate ->
          translateComparison(predicate.attribute(), "(%s <= ?)", predicate.value());
      case GreaterThan predicate ->
          translateComparison(predicate.attribute(), "(%s > ?)", predicate.value());
      case GreaterThanOrEqual predicate ->
          translateComparison(predicate.attribute(), "(%s >= ?)", predicate.value());
      case StringStartsWith predicate ->
          translateComparison(predicate.attribute(), "starts_with(%s, ?)", predicate.value());
      case In predicate
          when predicate.values().length > 0 && predicate.values().length <= MAX_IN_VALUES ->
          translateComparison(
              predicate.attribute(),
              "(%s IN (?" + ", ?".repeat(predicate.values().length - 1) + "))",
              predicate.values());
      default -> Optional.empty();
    };
  }

  private Optional<BoundSql> translateBinary(Filter left, String operator, Filter right) {
    return translate(left)
        .flatMap(leftSql ->
            translate(right)
                .map(rightSql ->
                    BoundSql.join(operator, List.of(leftSql, rightSql)).wrap("(", ")")));
  }

  /** Returns empty for padded text, floating-point numbers and arrays, which Spark filters. */
  private Optional<String> findOperand(String attribute) {
    DatabaseColumn column = columns.get(attribute);
    if (column == null) {
      return Optional.empty();
    }
    String name = quoter.apply(column.name());
    if (column
        .typeName()
        .matches("int[248]|(small|big)?serial|bool|numeric|date|timestamp|timestamptz")) {
      return Optional.of(name);
    }
    return isUtf8 && PostgresDialect.isReadAsText(column)
        ? Optional.of(name + "::text COLLATE \"C\"")
        : Optional.empty();
  }

  private Optional<BoundSql> translateComparison(
      String attribute, String template, @Nullable Object... values) {
    List<Object> bindValues =
        Stream.of(values).flatMap(value -> toBindValue(value).stream()).toList();
    return findOperand(attribute)
        .filter(_ -> bindValues.size() == values.length)
        .map(operand -> new BoundSql(template.formatted(operand), bindValues));
  }

  private static Optional<Object> toBindValue(@Nullable Object value) {
    return switch (value) {
      case Boolean _, Short _, Integer _, Long _, BigDecimal _ -> Optional.ofNullable(value);
      // U+FFFD may replace bytes that are not UTF-8, and PostgreSQL's text has no NUL.
      case String text when text.indexOf('\0') < 0 && text.indexOf('\uFFFD') < 0 ->
          Optional.of(text);
      case java.sql.Timestamp time -> toBindValue(time.toInstant());
      case java.sql.Date date when hasNoNearbyZoneTransition(date.toLocalDate()) ->
          toBindValue(date.toLocalDate());
      case Instant time when isSupportedYear(time.atOffset(ZoneOffset.UTC).getYear()) ->
          Optional.of(time);
      case LocalDate date when isSupportedYear(date.getYear()) -> Optional.of(date);
      case LocalDateTime time when isSupportedYear(time.getYear()) -> Optional.of(time);
      case null, default -> Optional.empty();
    };
  }

  private static boolean isSupportedYear(int year) {
    return year >= MIN_YEAR && year <= MAX_YEAR;
  }

  /**
   * A java.sql.Date is a midnight in the JVM's zone, and some zones have skipped midnights or days.
   */
  private static boolean hasNoNearbyZoneTransition(LocalDate date) {
    ZoneRules rules = ZoneId.systemDefault().getRules();
    Instant midnight = date.atStartOfDay().toInstant(ZoneOffset.UTC);
    return rules
        .getOffset(midnight.minus(Duration.ofDays(3)))
        .equals(rules.getOffset(midnight.plus(Duration.ofDays(3))));
  }
}
