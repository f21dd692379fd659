/** Physical plan nodes for the batch operators, and the rules that insert them. */
@NullMarked
package dev.mortise.spark.columnar;

import org.jspecify.annotations.NullMarked;
