package dev.mortise.spark.vector;

import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;

/**
 * How a {@link HeapVector} holds the values of a Spark type. It is the allowlist of columnar types.
 */
public enum ValueKind {
  BOOLEAN,
  BYTE,
  SHORT,
  INT,
  LONG,
  /** The bits of the value, with one representation of NaN. */
  FLOAT,
  DOUBLE,
  /** The unscaled value. */
  SMALL_DECIMAL,
  /** The shortest two's complement bytes of the unscaled value. */
  LARGE_DECIMAL,
  STRING,
  BINARY;

  private static final Map<DataType, ValueKind> KINDS =
      Map.ofEntries(
          Map.entry(DataTypes.BooleanType, BOOLEAN),
          Map.entry(DataTypes.ByteType, BYTE),
          Map.entry(DataTypes.ShortType, SHORT),
          Map.entry(DataTypes.IntegerType, INT),
          Map.entry(DataTypes.DateType, INT),
          Map.entry(DataTypes.LongType, LONG),
          Map.entry(DataTypes.TimestampType, LONG),
          Map.entry(DataTypes.TimestampNTZType, LONG),
          Map.entry(DataTypes.FloatType, FLOAT),
          Map.entry(DataTypes.DoubleType, DOUBLE),
          Map.entry(DataTypes.StringType, STRING),
          Map.entry(DataTypes.BinaryType, BINARY));

  public static Optional<ValueKind> find(DataType type) {
    if (type instanceof DecimalType decimal) {
      return Optional.of(
          decimal.precision() <= Decimal.MAX_LONG_DIGITS() ? SMALL_DECIMAL : LARGE_DECIMAL);
    }
    return Optional.ofNullable(KINDS.get(type));
  }

  public boolean isVariableLength() {
    return this == STRING || this == BINARY || this == LARGE_DECIMAL;
  }
}
