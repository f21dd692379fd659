/** Starts Spark, with the release and the optional libraries that a pipeline needs. */
@NullMarked
package dev.mortise.launch;

import org.jspecify.annotations.NullMarked;
