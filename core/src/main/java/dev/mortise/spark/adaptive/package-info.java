/** Rules for Adaptive Query Execution, and the reader of the final plan. */
@NullMarked
package dev.mortise.spark.adaptive;

import org.jspecify.annotations.NullMarked;
