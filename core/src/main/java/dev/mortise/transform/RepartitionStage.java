package dev.mortise.transform;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "repartition", doc = "Shuffles rows into partitions.")
public final class RepartitionStage implements Transform<RepartitionStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "The partition count. If omitted, AQE chooses.") Optional<Integer> partitions,
      @Option(
              doc =
                  "The columns to hash-partition by. If omitted, rows are distributed round-robin.")
          List<String> by) {
    public Options {
      if (partitions.orElse(1) < 1) {
        throw new OptionException("partitions", "'partitions' must be at least 1");
      }
    }
  }

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "by", options.by());
    Column[] by = Columns.named(options.by());
    return options
        .partitions()
        .map(count -> rows.repartition(count, by))
        .orElseGet(() -> rows.repartition(by));
  }
}
