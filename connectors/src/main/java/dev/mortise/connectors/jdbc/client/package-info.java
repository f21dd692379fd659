/** Connections, table and column metadata, and the {@link Dialect} interface. */
@NullMarked
package dev.mortise.connectors.jdbc.client;

import org.jspecify.annotations.NullMarked;
