package dev.mortise.connectors.jdbc;

import dev.mortise.connectors.jdbc.client.DatabaseColumn;
import dev.mortise.connectors.jdbc.client.Dialect;
import dev.mortise.connectors.write.SchemaAdapter;
import dev.mortise.spi.Columns;
import java.sql.Types;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Adapts a sink's rows to the columns of an existing database table. */
final class TableAdapter {
  private static final int MICROSECOND_DIGITS = 6;

  private static final Set<Integer> TIME_TYPES =
      Set.of(Types.TIME, Types.TIME_WITH_TIMEZONE, Types.TIMESTAMP, Types.TIMESTAMP_WITH_TIMEZONE);

  private final List<DatabaseColumn> columns;
  private final Dialect dialect;

  TableAdapter(List<DatabaseColumn> columns, Dialect dialect) {
    this.columns = columns;
    this.dialect = dialect;
  }

  /** Returns the Spark types of the table's columns that {@code rows} also has. */
  private StructType getTargetSchema(StructType rows) {
    StructType targetSchema = new StructType();
    for (DatabaseColumn column : columns) {
      Optional<DataType> inputType = Columns.find(rows, column.name()).map(StructField::dataType);
      if (inputType.isPresent()) {
        DataType type = dialect.mapColumn(column, "").type();
        if (column.isWideDecimal()) {
          // An unconstrained decimal stores any number unchanged.
          type =
              column.precision() > 0 && dialect.findRoundingScale(column).isEmpty()
                  ? DataTypes.createDecimalType(
                      DecimalType.MAX_PRECISION(),
                      Math.min(column.scale(), DecimalType.MAX_PRECISION()))
                  : inputType.filter(DecimalType.class::isInstance).orElse(type);
        }
        targetSchema = targetSchema.add(column.name(), type);
      }
    }
    return targetSchema;
  }

  void checkSchema(StructType rows, boolean addsColumns) {
    SchemaAdapter.checkSchema(
        rows,
        getTargetSchema(rows),
        Optional.of("set new-columns: add, or drop it from the input").filter(_ -> !addsColumns));
  }

  boolean hasColumn(String name) {
    return columns.stream().anyMatch(column -> column.name().equalsIgnoreCase(name));
  }

  /** Converts the rows. The query fails at a value that the database would round. */
  Dataset<Row> convertRows(Dataset<Row> rows) {
    Dataset<Row> converted = SchemaAdapter.convertRows(rows, getTargetSchema(rows.schema()));
    for (DatabaseColumn column : columns) {
      Optional<Column> checked = rejectRoundedTime(column).or(() -> rejectRoundedNumber(column));
      if (checked.isPresent() && List.of(converted.columns()).contains(column.name())) {
        converted = converted.withColumn(column.name(), checked.get());
      }
    }
    return converted;
  }

  private Optional<Column> rejectRoundedTime(DatabaseColumn column) {
    int fractionDigits = dialect.getFractionDigits(column);
    if (!TIME_TYPES.contains(column.jdbcType()) || fractionDigits >= MICROSECOND_DIGITS) {
      return Optional.empty();
    }
    Column value = Columns.named(column.name());
    return Optional.of(
        Columns.refusing(
            value.cast(DataTypes.StringType).rlike("\\.\\d{" + fractionDigits + "}0*[1-9]"),
            column.name(),
            "does not fit %s(%d)".formatted(column.typeName(), fractionDigits),
            value));
  }

  private Optional<Column> rejectRoundedNumber(DatabaseColumn column) {
    Column value = Columns.named(column.name());
    return dialect.findRoundingScale(column).stream()
        .mapToObj(scale ->
            Columns.refusing(
                functions.round(value, scale).notEqual(value),
                column.name(),
                "does not fit %s(%d,%d)".formatted(column.typeName(), column.precision(), scale),
                value))
        .findFirst();
  }
}
