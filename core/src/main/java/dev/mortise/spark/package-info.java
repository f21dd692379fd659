/** The entry point to Spark: session set-up, the execution engine, and the queries of each sink. */
@NullMarked
package dev.mortise.spark;

import org.jspecify.annotations.NullMarked;
