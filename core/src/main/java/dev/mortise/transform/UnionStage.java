package dev.mortise.transform;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import dev.mortise.spi.TypeCompatibility;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

@StageType(
    name = "union",
    doc = "Concatenates the rows of several stages, matching columns by name.")
public final class UnionStage implements Transform<UnionStage.Options> {
  public record Options(
      @Option(doc = "Stages to read.") List<Input> inputs,
      @Option(
              doc = "Whether a column that some inputs lack is NULL there, instead of an error.",
              orElse = "false")
          boolean fillMissing) {
    public Options {
      if (inputs.size() < 2) {
        throw new OptionException("inputs", "'inputs' must list at least two stages");
      }
    }
  }

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> union = context.rows(options.inputs().getFirst());
    for (Input input : options.inputs().subList(1, options.inputs().size())) {
      Dataset<Row> rows = context.rows(input);
      if (!options.fillMissing()) {
        requireSameNames(union.schema(), rows.schema(), input);
      }
      StructType previousSchema = union.schema();
      union = union.unionByName(rows, options.fillMissing());
      for (StructField column : union.schema().fields()) {
        Stream.of(previousSchema, rows.schema())
            .flatMap(schema -> Columns.find(schema, column.name()).stream())
            .filter(inputColumn ->
                !TypeCompatibility.isLosslessWidening(inputColumn.dataType(), column.dataType()))
            .findFirst()
            .ifPresent(inputColumn -> {
              throw new OptionException(
                  "inputs",
                  "with '%s', the column '%s' would be coerced from %s to %s; cast it first"
                      .formatted(
                          input,
                          inputColumn.name(),
                          inputColumn.dataType().sql(),
                          column.dataType().sql()));
            });
      }
    }
    return union;
  }

  private static void requireSameNames(StructType union, StructType inputSchema, Input input) {
    Stream.concat(Stream.of(union.fieldNames()), Stream.of(inputSchema.fieldNames()))
        .filter(name ->
            Columns.find(union, name).isEmpty() || Columns.find(inputSchema, name).isEmpty())
        .findFirst()
        .ifPresent(name -> {
          throw new OptionException(
              "inputs",
              "only one of '%s' and the inputs before it has the column '%s'; set fill-missing: true for NULL"
                  .formatted(input, name));
        });
  }
}
