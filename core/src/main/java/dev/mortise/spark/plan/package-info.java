/** Read-only analysis of logical and physical plans. */
@NullMarked
package dev.mortise.spark.plan;

import org.jspecify.annotations.NullMarked;
