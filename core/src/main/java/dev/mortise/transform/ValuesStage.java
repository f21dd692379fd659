package dev.mortise.transform;

import dev.mortise.spi.Data;
import dev.mortise.spi.Ddl;
import dev.mortise.spi.Option;
import dev.mortise.spi.Source;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

@StageType(name = "values", doc = "Outputs rows that are written in the pipeline.")
public final class ValuesStage implements Source<ValuesStage.Options> {
  public record Options(
      @Option(doc = "The rows, each a map from column to value.") List<Data> rows,
      @Option(
              doc =
                  "Types, such as 'day DATE'. Other columns are inferred as integers, decimals,"
                      + " booleans or strings.")
          Optional<Ddl> schema) {}

  @Override
  public Dataset<Row> read(Options options, StageContext context) {
    return InlineRows.of(
        context.spark(), options.rows(), options.schema().map(Ddl::type).orElse(new StructType()));
  }
}
