package dev.mortise.connectors.text;

import dev.mortise.connectors.text.FormatOptions.DecimalMark;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.spark.sql.types.ByteType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.ShortType;
import org.jspecify.annotations.Nullable;

/** Parses numbers with a decimal point or comma and optional digit grouping. */
public final class NumberParser {
  static final String AMBIGUITY_MESSAGE = "is ambiguous; set decimal-mark to point or comma";

  /** Rescaling by a larger exponent takes minutes, and no such number fits a decimal. */
  private static final int MAX_SCALE = 3_000;

  // Each integer with this many digits is exact.
  public static final int DOUBLE_DIGITS = 15;
  private static final int FLOAT_DIGITS = 7;

  private static final String SPACES = " \u00a0\u202f'\u2019";
  private static final Pattern WITH_POINT = compileSyntax('.', ',');
  private static final Pattern WITH_COMMA = compileSyntax(',', '.');
  private static final Pattern GROUPING_FOR_POINT = Pattern.compile("[," + SPACES + "]");
  private static final Pattern GROUPING_FOR_COMMA = Pattern.compile("[." + SPACES + "]");

  private NumberParser() {}

  private static Pattern compileSyntax(char mark, char groupingSeparator) {
    return Pattern.compile(
        "[+-]?(?=[%1$s]?\\d)(\\d*|[1-9]\\d{0,2}([%2$s%3$s]\\d{3})+)([%1$s]\\d*)?([eE][+-]?\\d{1,3})?"
            .formatted(mark, groupingSeparator, SPACES));
  }

  static NotationDetector<DecimalMark, BigDecimal> createDetector(
      @Nullable DecimalMark configuredMark) {
    return new NotationDetector<>(
        DecimalMark.class, configuredMark, NumberParser::parseDecimal, AMBIGUITY_MESSAGE);
  }

  private static Optional<BigDecimal> parseDecimal(DecimalMark mark, String text) {
    boolean usesPoint = mark == DecimalMark.POINT;
    if (!(usesPoint ? WITH_POINT : WITH_COMMA).matcher(text).matches()) {
      return Optional.empty();
    }
    String ungrouped =
        (usesPoint ? GROUPING_FOR_POINT : GROUPING_FOR_COMMA).matcher(text).replaceAll("");
    return Optional.of(new BigDecimal(ungrouped.replace(',', '.')));
  }

  /**
   * Converts {@code number} to {@code type}, and fails on overflow or on rounding of an exact type.
   */
  public static Object convertExactly(BigDecimal number, DataType type) {
    try {
      if (type instanceof DecimalType decimal
          && (number.signum() == 0 || Math.abs((long) number.scale()) <= MAX_SCALE)) {
        BigDecimal scaled = number.setScale(decimal.scale(), RoundingMode.UNNECESSARY);
        if (scaled.precision() <= decimal.precision()) {
          return scaled;
        }
      } else if (type instanceof DoubleType) {
        double value = number.doubleValue();
        if (Double.isFinite(value)
            && !roundsInteger(number, value, DOUBLE_DIGITS, () -> Double.toString(value))) {
          return value;
        }
      } else if (type instanceof FloatType) {
        float value = number.floatValue();
        if (Float.isFinite(value)
            && !roundsInteger(number, value, FLOAT_DIGITS, () -> Float.toString(value))) {
          return value;
        }
      } else if (type instanceof LongType) {
        return number.longValueExact();
      } else if (type instanceof IntegerType) {
        return number.intValueExact();
      } else if (type instanceof ShortType) {
        return number.shortValueExact();
      } else if (type instanceof ByteType) {
        return number.byteValueExact();
      }
    } catch (ArithmeticException e) {
      throw new InvalidValueException(number.toString(), "does not fit " + type.sql());
    }
    throw new InvalidValueException(number.toString(), "does not fit " + type.sql());
  }

  /** A fraction may be approximated, but an integer may be an identifier. */
  private static boolean roundsInteger(
      BigDecimal number, double value, int exactDigitCount, Supplier<String> shortestText) {
    return number.scale() == 0
        && number.precision() > exactDigitCount
        && new BigDecimal(value).compareTo(number) != 0
        && new BigDecimal(shortestText.get()).compareTo(number) != 0;
  }
}
