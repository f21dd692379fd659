/** The program behind bin/benchmark. Only the Maven profile {@code benchmark} compiles it. */
@NullMarked
package dev.mortise.benchmark;

import org.jspecify.annotations.NullMarked;
