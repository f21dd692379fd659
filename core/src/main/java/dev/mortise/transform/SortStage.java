package dev.mortise.transform;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SortKey;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "sort", doc = "Orders rows. A later join or aggregate does not keep the order.")
public final class SortStage implements Transform<SortStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "Columns, each with an optional 'desc'.") List<SortKey> by) {
    public Options {
      if (by.isEmpty()) {
        throw new OptionException("by", "'by' must list at least one column");
      }
    }
  }

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    return rows.orderBy(resolveSortOrders(rows, "by", options.by()));
  }

  static Column[] resolveSortOrders(Dataset<Row> rows, String option, List<SortKey> keys) {
    Columns.require(rows.schema(), option, keys.stream().map(SortKey::column).toList());
    return SortKey.orders(keys);
  }
}
