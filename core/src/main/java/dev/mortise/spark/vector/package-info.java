/** Immutable column batches, their binary encoding, and the hash table over them. */
@NullMarked
package dev.mortise.spark.vector;

import org.jspecify.annotations.NullMarked;
