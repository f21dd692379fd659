/** The JSON source and sink. */
@NullMarked
package dev.mortise.connectors.json;

import org.jspecify.annotations.NullMarked;
