/** The JDBC source and sink. */
@NullMarked
package dev.mortise.connectors.jdbc;

import org.jspecify.annotations.NullMarked;
