/** The plugin that registers the built-in sources and sinks. */
@NullMarked
package dev.mortise.connectors;

import org.jspecify.annotations.NullMarked;
