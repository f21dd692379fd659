/** The CSV source and sink. */
@NullMarked
package dev.mortise.connectors.csv;

import org.jspecify.annotations.NullMarked;
