package dev.mortise.transform;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.SortKey;
import dev.mortise.spi.SqlExpression;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.expressions.Window;
import org.apache.spark.sql.expressions.WindowSpec;

@StageType(
    name = "window",
    doc = "Adds columns that are computed over each row's window partition.")
public final class WindowStage implements Transform<WindowStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "The columns that define a partition. If omitted, one task processes all rows.")
          List<String> partitionBy,
      @Option(
              doc =
                  "The order within a partition. With it, an aggregate runs up to the current row"
                      + " and its ties.")
          List<SortKey> orderBy,
      @Option(doc = "For each new column, one function, such as rank() or sum(amount).")
          Map<String, SqlExpression> columns) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "partition-by", options.partitionBy());
    WindowSpec window =
        Window.partitionBy(Columns.named(options.partitionBy()))
            .orderBy(SortStage.resolveSortOrders(rows, "order-by", options.orderBy()));
    Projection projection = new Projection();
    Stream.of(rows.columns()).forEach(name -> projection.add(name, Columns.named(name)));
    options
        .columns()
        .forEach(
            (name, function) -> projection.add(name, context.column(function, rows).over(window)));
    return projection.applyTo(rows);
  }
}
