/** Logical rules, in the order of {@link JoinOptimizer}. */
@NullMarked
package dev.mortise.spark.optimizer;

import org.jspecify.annotations.NullMarked;
