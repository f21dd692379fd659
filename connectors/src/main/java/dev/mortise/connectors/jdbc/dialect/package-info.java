/** One dialect for each supported database. */
@NullMarked
package dev.mortise.connectors.jdbc.dialect;

import org.jspecify.annotations.NullMarked;
