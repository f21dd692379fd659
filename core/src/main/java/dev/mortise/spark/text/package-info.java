/** A text file format with a header line. */
@NullMarked
package dev.mortise.spark.text;

import org.jspecify.annotations.NullMarked;
