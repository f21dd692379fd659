package dev.mortise.connectors.file;

import dev.mortise.connectors.publish.FileContents;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;

@StageType(name = "write-orc", doc = "Writes ORC files.")
public final class WriteOrc extends FileSink<WriteOptions> {
  @Override
  protected FileOutput createOutput(WriteOptions options, StageContext context) {
    return new FileOutput(
        options,
        context,
        rows -> rows.write().format("orc"),
        FileContents.forTypedFormat("orc", context.stockSpark()));
  }
}
