/** The planning state of one query, which the optimizer and the adaptive rules share. */
@NullMarked
package dev.mortise.spark.query;

import org.jspecify.annotations.NullMarked;
