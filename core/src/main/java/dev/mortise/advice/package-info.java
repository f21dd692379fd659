/** Derives performance advice, and the pipeline lines to change, from a run's metrics. */
@NullMarked
package dev.mortise.advice;

import org.jspecify.annotations.NullMarked;
