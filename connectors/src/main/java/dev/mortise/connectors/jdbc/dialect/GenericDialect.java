package dev.mortise.connectors.jdbc.dialect;

import dev.mortise.connectors.jdbc.client.ColumnMapping;
import dev.mortise.connectors.jdbc.client.DatabaseColumn;
import dev.mortise.connectors.jdbc.client.Dialect;
import dev.mortise.connectors.jdbc.client.JdbcSession;
import dev.mortise.connectors.jdbc.client.WriteStatements;
import dev.mortise.spi.OptionException;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Optional;
import org.apache.spark.sql.jdbc.JdbcDialects;
import org.apache.spark.sql.jdbc.JdbcType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.ByteType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.ShortType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import scala.jdk.javaapi.OptionConverters;

/** The fallback dialect. It supports only standard types, and rejects lossy conversions. */
record GenericDialect(String url) implements Dialect {
  @Override
  public ColumnMapping mapColumn(DatabaseColumn column, String quotedName) {
    DataType type =
        switch (column.jdbcType()) {
          case Types.BOOLEAN -> DataTypes.BooleanType;
          case Types.BIT -> column.precision() <= 1 ? DataTypes.BooleanType : null;
          case Types.TINYINT, Types.SMALLINT -> DataTypes.IntegerType;
          case Types.INTEGER -> column.signed() ? DataTypes.IntegerType : DataTypes.LongType;
          case Types.BIGINT ->
              column.signed() ? DataTypes.LongType : DataTypes.createDecimalType(20, 0);
          case Types.REAL -> DataTypes.FloatType;
          case Types.FLOAT, Types.DOUBLE -> DataTypes.DoubleType;
          case Types.NUMERIC, Types.DECIMAL -> column.toDecimalType();
          case Types.CHAR,
              Types.VARCHAR,
              Types.LONGVARCHAR,
              Types.NCHAR,
              Types.NVARCHAR,
              Types.LONGNVARCHAR,
              Types.CLOB,
              Types.NCLOB ->
              DataTypes.StringType;
          case Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY, Types.BLOB ->
              DataTypes.BinaryType;
          case Types.DATE -> DataTypes.DateType;
          case Types.TIMESTAMP ->
              column.typeName().matches(".*(zone|tz).*") ? null : DataTypes.TimestampNTZType;
          case Types.TIMESTAMP_WITH_TIMEZONE -> DataTypes.TimestampType;
          default -> null;
        };
    if (type == null) {
      throw new OptionException(
          "table",
          "column '%s' is %s, which cannot be read exactly from this database; cast it in a query"
              .formatted(column.name(), column.typeName()));
    }
    return ColumnMapping.of(column.name(), quotedName, type);
  }

  /** Spark's JdbcDialects provide the string, binary and boolean type names of most databases. */
  @Override
  public String toColumnType(DataType type, boolean isKey) {
    return switch (type) {
      case StringType _, BinaryType _, BooleanType _ ->
          OptionConverters.toJava(JdbcDialects.get(url).getJDBCType(type))
              .map(JdbcType::databaseTypeDefinition)
              .orElse(
                  type instanceof StringType
                      ? "TEXT"
                      : type instanceof BinaryType ? "BLOB" : "BOOLEAN");
      default -> toStandardType(type);
    };
  }

  static String toStandardType(DataType type) {
    return switch (type) {
      case BooleanType _ -> "BOOLEAN";
      case ByteType _, ShortType _ -> "SMALLINT";
      case IntegerType _ -> "INTEGER";
      case LongType _ -> "BIGINT";
      case FloatType _ -> "REAL";
      case DoubleType _ -> "DOUBLE PRECISION";
      case DecimalType decimal -> decimal.sql();
      case DateType _ -> "DATE";
      case TimestampNTZType _ -> "TIMESTAMP";
      case TimestampType _ -> "TIMESTAMP WITH TIME ZONE";
      default ->
          throw new OptionException(
              "input",
              "this database has no column type for %s; cast the column first"
                  .formatted(type.sql()));
    };
  }

  @Override
  public void upsertRows(JdbcSession session, WriteStatements statements) throws SQLException {
    Optional<String> update = statements.formatUpdateFrom();
    long rowCount =
        (update.isPresent() ? session.execute(update.get()) : 0)
            + session.execute(statements.formatInsertMissing());
    if (update.isPresent()
        && rowCount < Long.parseLong(session.queryColumn(statements.formatCount()).getFirst())) {
      throw new SQLException("another session inserted some of the keys during the upsert");
    }
  }
}
