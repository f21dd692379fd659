/** The modes, merge options and schema conversion that table and database sinks share. */
@NullMarked
package dev.mortise.connectors.write;

import org.jspecify.annotations.NullMarked;
