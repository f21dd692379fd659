/** The state that incremental loads persist between runs. */
@NullMarked
package dev.mortise.connectors.state;

import org.jspecify.annotations.NullMarked;
