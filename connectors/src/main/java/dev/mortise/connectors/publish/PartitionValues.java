package dev.mortise.connectors.publish;

import dev.mortise.spi.Columns;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SessionTimeZone;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;

/** Validates and encodes the values that become partition directory names. */
public final class PartitionValues {
  /** The timestamp format of directory names and of the {@code partitions} option. */
  private static final DateTimeFormatter TIMESTAMP =
      new DateTimeFormatterBuilder()
          .append(DateTimeFormatter.ISO_LOCAL_DATE)
          .optionalStart()
          .appendLiteral(' ')
          .append(DateTimeFormatter.ISO_LOCAL_TIME)
          .optionalEnd()
          .appendPattern("[XXX]")
          .parseDefaulting(ChronoField.HOUR_OF_DAY, 0)
          .toFormatter(Locale.ROOT);

  private PartitionValues() {}

  /**
   * Prepares partition columns to become the names of directories. Spark would write a timestamp as
   * a local time, which is ambiguous, so it is written in UTC with the suffix Z.
   */
  public static Dataset<Row> encode(Dataset<Row> rows, List<String> partitionBy) {
    Dataset<Row> encoded = withEmptyStringCheck(rows, partitionBy);
    for (String name : partitionBy) {
      StructField field = Columns.find(rows.schema(), name).orElse(null);
      if (field != null && field.dataType() instanceof TimestampType) {
        Column utc =
            functions.timestamp_add(
                "MICROSECOND",
                functions.unix_micros(Columns.named(field.name())),
                functions.lit(LocalDate.EPOCH.atStartOfDay()));
        encoded =
            encoded.withColumn(
                field.name(), functions.concat(utc.cast(DataTypes.StringType), functions.lit("Z")));
      }
    }
    return encoded;
  }

  /**
   * Returns a function that converts a partition's column names to lower case, and equal values of
   * a column's type to the same text.
   */
  static UnaryOperator<Map<String, String>> createNormalizer(
      StructType schema, SparkSession spark) {
    ZoneId zone = SessionTimeZone.of(spark);
    return partition ->
        partition.entrySet().stream()
            .collect(
                Collectors.toMap(
                    entry -> entry.getKey().toLowerCase(Locale.ROOT),
                    entry ->
                        Columns.find(schema, entry.getKey())
                            .filter(_ -> !entry.getValue().equals(PartitionPaths.NULL_VALUE))
                            .map(column -> normalize(entry.getValue(), column.dataType(), zone))
                            .orElse(entry.getValue())));
  }

  private static String normalize(String text, DataType type, ZoneId zone) {
    return switch (type) {
      case TimestampType _ -> parseInstant(text, zone).toString();
      case TimestampNTZType _ -> parseInstant(text, ZoneOffset.UTC).toString();
      case NumericType _ when text.matches("[+-]?\\d+(\\.\\d*)?([eE][+-]?\\d{1,3})?") ->
          new BigDecimal(text).stripTrailingZeros().toString();
      case DateType _ -> text.replaceAll("-(\\d)\\b", "-0$1");
      case BooleanType _ -> text.toLowerCase(Locale.ROOT);
      default -> text;
    };
  }

  public static Instant parseInstant(String text, ZoneId defaultZone) {
    try {
      return ZonedDateTime.parse(text.replace('T', ' '), TIMESTAMP.withZone(defaultZone))
          .toInstant();
    } catch (DateTimeException e) {
      throw MortiseException.runFailed("the partition value '" + text + "' is not a timestamp");
    }
  }

  /** Rejects a column name that would create a hidden directory, which readers skip. */
  public static void requireVisibleNames(List<String> partitionBy) {
    partitionBy.stream()
        .filter(name -> name.startsWith(".") || name.matches("_(common_)?metadata.*"))
        .findFirst()
        .ifPresent(name -> {
          throw new OptionException(
              "partition-by",
              "readers skip directories whose names start like '" + name + "'; rename the column");
        });
  }

  /**
   * Fails on an empty string, which Spark would write to the NULL partition and read back as NULL.
   */
  public static Dataset<Row> withEmptyStringCheck(Dataset<Row> rows, List<String> partitionBy) {
    Dataset<Row> checked = rows;
    for (StructField field : rows.schema().fields()) {
      if (field.dataType() instanceof StringType
          && partitionBy.stream().anyMatch(field.name()::equalsIgnoreCase)) {
        Column value = Columns.named(field.name());
        String message =
            "partition column '%s' contains an empty string, which would be read back as NULL; replace it first"
                .formatted(field.name());
        checked =
            checked.withColumn(
                field.name(),
                functions
                    .when(value.equalTo(""), functions.raise_error(functions.lit(message)))
                    .otherwise(value));
      }
    }
    return checked;
  }
}
