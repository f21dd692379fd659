package dev.mortise.transform;

import dev.mortise.spi.Columns;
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
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;

@StageType(name = "pivot", doc = "Converts the values of one column to columns.")
public final class PivotStage implements Transform<PivotStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "The columns that identify a row of the result.") List<String> groupBy,
      @Option(doc = "The column whose values become columns.") String column,
      @Option(doc = "The values that become columns. Any other value, or NULL, fails the run.")
          List<String> values,
      @Option(doc = "The aggregate for each cell, such as sum(amount).") SqlExpression aggregate) {
    public Options {
      if (values.isEmpty()) {
        throw new OptionException("values", "'values' must list the new columns");
      }
    }
  }

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "group-by", options.groupBy());
    Columns.require(rows.schema(), "column", List.of(options.column()));
    Column value = Columns.named(options.column()).cast(DataTypes.StringType);
    Column isUnlisted = value.isNull().or(functions.not(value.isInCollection(options.values())));
    String pivotColumn = "mortise$label";
    return rows.withColumn(
            pivotColumn,
            Columns.refusing(
                isUnlisted, options.column(), "is not among the pivot's values", value))
        .groupBy(Columns.named(options.groupBy()))
        .pivot(Columns.named(pivotColumn), List.<Object>copyOf(options.values()))
        .agg(context.column(options.aggregate(), rows));
  }
}
