package dev.mortise.spi;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** A stage that reads rows from outside the pipeline. */
public non-sealed interface Source<O extends Record> extends Stage<O> {
  /**
   * Returns a snapshot of the data. Spark evaluates the result more than once, including for
   * verification, so each evaluation must return the same rows: resolve the file list or the table
   * version here. To record progress, use {@link StageContext#afterPublishing}.
   */
  Dataset<Row> read(O options, StageContext context);
}
