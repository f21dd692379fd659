package dev.mortise.transform;

import static org.apache.spark.sql.functions.col;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;

@StageType(
    name = "explode",
    doc = "Outputs a row for each item of an array, or each entry of a map.")
public final class ExplodeStage implements Transform<ExplodeStage.Options> {
  private static final String POSITION_COLUMN = "mortise$position";
  private static final String ITEM_COLUMN = "mortise$item";

  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "The array or map. A map's entry is a struct of key and value.") String column,
      @Option(doc = "The item's column. If omitted, it keeps the name.") Optional<String> as,
      @Option(doc = "A column for the item's position, from 1.") Optional<String> position,
      @Option(doc = "Whether a row with no items is kept, with NULL for the item.", orElse = "true")
          boolean keepEmpty) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "column", List.of(options.column()));
    StructField collection = Columns.find(rows.schema(), options.column()).orElseThrow();
    Column items =
        collection.dataType() instanceof MapType
            ? functions.map_entries(Columns.named(collection.name()))
            : Columns.named(collection.name());
    Column generator =
        options.keepEmpty() ? functions.posexplode_outer(items) : functions.posexplode(items);
    Projection projection = new Projection();
    for (String name : rows.columns()) {
      if (name.equals(collection.name())) {
        options
            .position()
            .ifPresent(
                position -> projection.add(position, Columns.named(POSITION_COLUMN).plus(1)));
        projection.add(options.as().orElse(name), Columns.named(ITEM_COLUMN));
      } else {
        projection.add(name, Columns.named(name));
      }
    }
    return projection.applyTo(
        rows.select(col("*"), generator.as(new String[] {POSITION_COLUMN, ITEM_COLUMN})));
  }
}
