/** Runs a pipeline: build, stage, verify, publish, report. */
@NullMarked
package dev.mortise.run;

import org.jspecify.annotations.NullMarked;
