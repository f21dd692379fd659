package dev.mortise.transform;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

@StageType(name = "flatten", doc = "Converts the fields of structs to columns, at every depth.")
public final class FlattenStage implements Transform<FlattenStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "The structs to flatten. If omitted, all are.") List<String> columns,
      @Option(doc = "The separator between a struct's name and a field's name.", orElse = "_")
          String separator) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "columns", options.columns());
    Projection projection = new Projection();
    for (StructField column : rows.schema().fields()) {
      boolean isSelected =
          options.columns().isEmpty()
              || options.columns().stream().anyMatch(column.name()::equalsIgnoreCase);
      addLeafColumns(
          projection,
          column.name(),
          Columns.named(column.name()),
          isSelected ? column.dataType() : DataTypes.NullType,
          options.separator());
    }
    return projection.applyTo(rows);
  }

  private static void addLeafColumns(
      Projection projection, String name, Column value, DataType type, String separator) {
    if (type instanceof StructType struct) {
      Stream.of(struct.fields())
          .forEach(field ->
              addLeafColumns(
                  projection,
                  name + separator + field.name(),
                  value.getField(field.name()),
                  field.dataType(),
                  separator));
    } else {
      projection.add(name, value);
    }
  }
}
