/**
 * Algorithms over column batches, which run in tasks: filter, projection, hash join, partial
 * aggregation and partitioning.
 */
@NullMarked
package dev.mortise.spark.operator;

import org.jspecify.annotations.NullMarked;
