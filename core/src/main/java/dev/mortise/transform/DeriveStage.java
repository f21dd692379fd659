package dev.mortise.transform;

import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.SqlExpression;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "derive", doc = "Adds columns, or replaces those of the same name.")
public final class DeriveStage implements Transform<DeriveStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "For each column, a SQL expression. It may use the columns above it.")
          Map<String, SqlExpression> columns) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    for (Map.Entry<String, SqlExpression> column : options.columns().entrySet()) {
      rows = rows.withColumn(column.getKey(), context.column(column.getValue(), rows));
    }
    return rows;
  }
}
