/** Scanning and value parsing for CSV and JSON. A value is read exactly, or the run fails. */
@NullMarked
package dev.mortise.connectors.text;

import org.jspecify.annotations.NullMarked;
