package dev.mortise.spi;

import java.io.IOException;
import org.apache.spark.sql.types.StructType;

/** A stage that writes rows out. Its options name exactly one {@link Input}. */
public non-sealed interface Sink<O extends Record> extends Stage<O> {
  /**
   * Locks the target for this run, and cleans up after any killed run. Every sink is opened before
   * any source is read.
   */
  Destination open(O options, StageContext context) throws IOException;

  /**
   * Validates the schema as {@link Destination#check} would, without accessing the target.
   *
   * @throws OptionException if a column cannot be written
   */
  default void validate(O options, StructType schema, StageContext context) {}
}
