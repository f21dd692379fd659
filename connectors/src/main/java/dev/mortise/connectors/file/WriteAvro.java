package dev.mortise.connectors.file;

import dev.mortise.connectors.publish.FileContents;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;

@StageType(name = "write-avro", doc = "Writes Avro files.")
public final class WriteAvro extends FileSink<WriteOptions> {
  @Override
  protected FileOutput createOutput(WriteOptions options, StageContext context) {
    return new FileOutput(
        options,
        context,
        rows -> rows.write().format("avro"),
        FileContents.forTypedFormat("avro", context.stockSpark()));
  }
}
