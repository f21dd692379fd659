package dev.mortise.connectors.jdbc.client;

import java.io.Serializable;
import java.sql.Types;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;

/** The driver's metadata for a column. {@code typeName} is in lower case. */
public record DatabaseColumn(
    String name, String typeName, int jdbcType, int precision, int scale, boolean signed)
    implements Serializable {
  private static final int DEFAULT_SCALE = 18;

  private boolean isDecimal() {
    return jdbcType == Types.NUMERIC || jdbcType == Types.DECIMAL;
  }

  /** Returns whether it is a decimal that is unconstrained or outside the range of DecimalType. */
  public boolean isWideDecimal() {
    return isDecimal()
        && (precision <= 0
            || precision > DecimalType.MAX_PRECISION()
            || scale < 0
            || scale > precision);
  }

  /** Returns the nearest Spark type. A value that does not fit it is an error. */
  public DecimalType toDecimalType() {
    return isWideDecimal()
        ? DataTypes.createDecimalType(
            DecimalType.MAX_PRECISION(),
            precision > 0 && scale >= 0 ? Math.min(scale, DEFAULT_SCALE) : DEFAULT_SCALE)
        : DataTypes.createDecimalType(precision, scale);
  }
}
