package dev.mortise.transform;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "rename", doc = "Renames columns.")
public final class RenameStage implements Transform<RenameStage.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "For each old name, the new one.") Map<String, String> columns) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "columns", options.columns().keySet());
    Map<String, String> newNames = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    newNames.putAll(options.columns());
    Projection projection = new Projection();
    Stream.of(rows.columns())
        .forEach(name -> projection.add(newNames.getOrDefault(name, name), Columns.named(name)));
    return projection.applyTo(rows);
  }
}
