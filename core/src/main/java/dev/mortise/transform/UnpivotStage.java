package dev.mortise.transform;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "unpivot", doc = "Converts columns to rows of a name and a value.")
public final class UnpivotStage implements Transform<UnpivotStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(
              doc =
                  "The columns that become rows. They must have one type; the others are repeated.")
          List<String> columns,
      @Option(doc = "The column for their names.", orElse = "name") String nameColumn,
      @Option(doc = "The column for their values.", orElse = "value") String valueColumn) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "columns", options.columns());
    List<String> types =
        options.columns().stream()
            .map(name -> Columns.find(rows.schema(), name).orElseThrow().dataType().sql())
            .distinct()
            .toList();
    if (types.size() != 1) {
      throw new OptionException(
          "columns", "'columns' must list columns of one type, and these are " + types);
    }
    List<String> idColumns =
        Stream.of(rows.columns())
            .filter(name -> options.columns().stream().noneMatch(name::equalsIgnoreCase))
            .toList();
    return rows.unpivot(
        Columns.named(idColumns),
        Columns.named(options.columns()),
        options.nameColumn(),
        options.valueColumn());
  }
}
