/** A Parquet writer for flat schemas, which encodes one page of a column at a time. */
@NullMarked
package dev.mortise.spark.parquet;

import org.jspecify.annotations.NullMarked;
