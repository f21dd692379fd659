package dev.mortise.connectors.file;

import dev.mortise.spi.Destination;
import dev.mortise.spi.Sink;
import dev.mortise.spi.StageContext;
import java.io.IOException;
import org.apache.spark.sql.types.StructType;

/** Base class of the sinks that write files. */
public abstract class FileSink<O extends Record> implements Sink<O> {
  protected abstract FileOutput createOutput(O options, StageContext context);

  @Override
  public Destination open(O options, StageContext context) throws IOException {
    return createOutput(options, context).open();
  }

  @Override
  public void validate(O options, StructType schema, StageContext context) {
    createOutput(options, context).check(schema);
  }
}
