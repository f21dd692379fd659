/** Replaces the files in a directory so that a failure or a crash loses no data. */
@NullMarked
package dev.mortise.connectors.publish;

import org.jspecify.annotations.NullMarked;
