/** Input paths, file output, and the stages that use Spark's own readers and writers. */
@NullMarked
package dev.mortise.connectors.file;

import org.jspecify.annotations.NullMarked;
