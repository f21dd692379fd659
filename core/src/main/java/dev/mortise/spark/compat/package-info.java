/** Scala interoperation, tree traversal, and construction of resolved Catalyst nodes. */
@NullMarked
package dev.mortise.spark.compat;

import org.jspecify.annotations.NullMarked;
