package dev.mortise.transform;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Ddl;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;

@StageType(
    name = "cast",
    doc =
        "Changes types, and fails at a value that would be rounded, truncated or replaced by NULL.")
public final class CastStage implements Transform<CastStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "The new types, such as 'id BIGINT, amount DECIMAL(10, 2)'.") Ddl columns) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "columns", List.of(options.columns().type().fieldNames()));
    Projection projection = new Projection();
    for (StructField column : rows.schema().fields()) {
      projection.add(
          column.name(),
          Columns.castExactly(
              column,
              Columns.find(options.columns().type(), column.name()).orElse(column).dataType()));
    }
    return projection.applyTo(rows);
  }
}
