package dev.mortise.spi;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** A stage that computes rows from the rows of other stages. */
public non-sealed interface Transform<O extends Record> extends Stage<O> {
  /**
   * Returns the result as a lazy Dataset. It must write nothing, and may be called more than once.
   */
  Dataset<Row> apply(O options, StageContext context);
}
