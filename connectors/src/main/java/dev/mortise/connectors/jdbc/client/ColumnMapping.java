package dev.mortise.connectors.jdbc.client;

import java.io.Serializable;
import java.math.BigDecimal;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.Year;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.ByteType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.ShortType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * The lossless mapping of a database column to a Spark type. No value is converted through the
 * JVM's time zone or the Julian calendar.
 *
 * @param expression the expression in the SELECT list
 */
public record ColumnMapping(String name, String expression, DataType type, ValueReader reader)
    implements Serializable {
  /** Reads one value as the Java type that Spark's Row expects. */
  public interface ValueReader extends Serializable {
    @Nullable Object read(ResultSet row, int index) throws SQLException;
  }

  /** Returns a mapping that reads with the standard JDBC getter for {@code type}. */
  public static ColumnMapping of(String name, String expression, DataType type) {
    return new ColumnMapping(name, expression, type, createReader(type));
  }

  private static ValueReader createReader(DataType type) {
    return switch (type) {
      case BooleanType _ -> (row, index) -> toNullable(row, row.getBoolean(index));
      case ByteType _ -> (row, index) -> toNullable(row, row.getByte(index));
      case ShortType _ -> (row, index) -> toNullable(row, row.getShort(index));
      case IntegerType _ -> (row, index) -> toNullable(row, row.getInt(index));
      case LongType _ -> (row, index) -> toNullable(row, row.getLong(index));
      case FloatType _ -> (row, index) -> toNullable(row, row.getFloat(index));
      case DoubleType _ -> (row, index) -> toNullable(row, row.getDouble(index));
      case DecimalType decimal ->
          (row, index) -> requireExactDecimal(row.getBigDecimal(index), decimal);
      case BinaryType _ -> ResultSet::getBytes;
      case DateType _ ->
          (row, index) -> requireRepresentableTime(row.getObject(index, LocalDate.class));
      case TimestampNTZType _ ->
          (row, index) -> requireRepresentableTime(row.getObject(index, LocalDateTime.class));
      case TimestampType _ ->
          (row, index) ->
              requireRepresentableTime(row.getObject(index, OffsetDateTime.class))
                      instanceof OffsetDateTime time
                  ? time.toInstant()
                  : null;
      case ArrayType array -> {
        ValueReader elementReader = createReader(array.elementType());
        yield (row, index) -> readArray(row.getArray(index), elementReader);
      }
      default -> ResultSet::getString;
    };
  }

  private static @Nullable Object toNullable(ResultSet row, Object value) throws SQLException {
    return row.wasNull() ? null : value;
  }

  private static @Nullable BigDecimal requireExactDecimal(
      @Nullable BigDecimal value, DecimalType type) throws SQLException {
    if (value != null
        && value.signum() != 0
        && ((value.scale() > type.scale() && value.stripTrailingZeros().scale() > type.scale())
            || value.precision() - value.scale() > type.precision() - type.scale())) {
      throw new SQLException(
          "contains %s, which does not fit %s; round it or cast it to text in a query"
              .formatted(value, type.sql()));
    }
    return value;
  }

  /** PostgreSQL's driver returns infinity as the maximum value of the Java type. */
  private static @Nullable Object requireRepresentableTime(@Nullable TemporalAccessor time)
      throws SQLException {
    if (time != null && Math.abs(time.get(ChronoField.YEAR)) == Year.MAX_VALUE) {
      throw new SQLException(
          "contains infinity, which Spark cannot represent; replace it in a query");
    }
    if (time != null
        && time.isSupported(ChronoField.NANO_OF_SECOND)
        && time.get(ChronoField.NANO_OF_SECOND) % 1_000 != 0) {
      throw new SQLException(
          "contains nanoseconds, which Spark cannot represent; round it in a query");
    }
    return time;
  }

  private static @Nullable Object @Nullable [] readArray(
      @Nullable Array array, ValueReader elementReader) throws SQLException {
    if (array == null) {
      return null;
    }
    List<@Nullable Object> values = new ArrayList<>();
    try (ResultSet elements = array.getResultSet()) {
      if (elements.getMetaData().getColumnType(2) == Types.ARRAY) {
        throw new SQLException("contains a multidimensional array; cast it to text in a query");
      }
      while (elements.next()) {
        values.add(elementReader.read(elements, 2));
      }
    }
    return values.toArray();
  }
}
