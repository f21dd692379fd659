package dev.mortise.transform;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "drop", doc = "Removes columns.")
public final class DropStage implements Transform<DropStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "The columns to remove. An unknown name is an error.") List<String> columns) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "columns", options.columns());
    return rows.drop(options.columns().toArray(String[]::new));
  }
}
