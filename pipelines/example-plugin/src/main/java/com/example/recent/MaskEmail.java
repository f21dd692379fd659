package com.example.recent;

import static org.apache.spark.sql.functions.regexp_replace;

import dev.mortise.spi.Columns;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "mask-email", doc = "Keeps only an address's first letter and its domain.")
public final class MaskEmail implements Transform<MaskEmail.Options> {
  public record Options(
      @Option(doc = "Stage to read.") Input input,
      @Option(doc = "The column of addresses.") String column) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    Dataset<Row> rows = context.rows(options.input());
    Columns.require(rows.schema(), "column", List.of(options.column()));
    return rows.withColumn(
        options.column(), regexp_replace(Columns.named(options.column()), "^(.)[^@]*", "$1***"));
  }
}
