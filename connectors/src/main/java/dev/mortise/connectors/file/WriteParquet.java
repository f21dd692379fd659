package dev.mortise.connectors.file;

import dev.mortise.connectors.publish.FileContents;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;

@StageType(name = "write-parquet", doc = "Writes Parquet files.")
public final class WriteParquet extends FileSink<WriteOptions> {
  @Override
  protected FileOutput createOutput(WriteOptions options, StageContext context) {
    // Mortise registers this format: Spark's Parquet, with a faster writer for flat columns.
    return new FileOutput(
        options,
        context,
        rows -> rows.write().format("mortise-parquet"),
        FileContents.forTypedFormat("parquet", context.stockSpark()));
  }
}
