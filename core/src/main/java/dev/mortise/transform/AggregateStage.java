package dev.mortise.transform;

import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SqlExpression;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "aggregate", doc = "Groups rows, and computes values for each group.")
public final class AggregateStage implements Transform<AggregateStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "SQL expressions to group by. If omitted, all rows are one group.")
          List<SqlExpression> groupBy,
      @Option(doc = "SQL aggregates, each with an AS name.") List<SqlExpression> aggregates) {
    public Options {
      if (aggregates.isEmpty()) {
        throw new OptionException("aggregates", "'aggregates' must list at least one aggregate");
      }
    }
  }

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Column[] groupingColumns = SelectStage.resolveColumns(options.groupBy(), rows, context);
    Column[] aggregates = SelectStage.resolveColumns(options.aggregates(), rows, context);
    return rows.groupBy(groupingColumns)
        .agg(aggregates[0], Arrays.copyOfRange(aggregates, 1, aggregates.length));
  }
}
