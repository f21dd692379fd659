package dev.mortise.transform;

import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.SqlExpression;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "filter", doc = "Keeps the rows for which a condition is true.")
public final class FilterStage implements Transform<FilterStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "A SQL predicate.") SqlExpression condition) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    return rows.where(context.column(options.condition(), rows));
  }
}
