/** Cardinality estimation from metadata, key samples and runtime filters. */
@NullMarked
package dev.mortise.spark.stats;

import org.jspecify.annotations.NullMarked;
