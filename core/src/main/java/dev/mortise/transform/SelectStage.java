package dev.mortise.transform;

import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SqlExpression;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "select", doc = "Keeps, renames and computes columns.")
public final class SelectStage implements Transform<SelectStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "SQL expressions, each with an optional AS name.")
          List<SqlExpression> columns) {
    public Options {
      if (columns.isEmpty()) {
        throw new OptionException("columns", "'columns' must list at least one column");
      }
    }
  }

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    return rows.select(resolveColumns(options.columns(), rows, context));
  }

  static Column[] resolveColumns(
      List<SqlExpression> expressions, Dataset<Row> rows, StageContext context) {
    return expressions.stream()
        .map(expression -> context.column(expression, rows))
        .toArray(Column[]::new);
  }
}
