/**
 * Catalog tables, Delta Lake and Iceberg. Only Spark's API is linked, so their libraries are
 * optional.
 */
@NullMarked
package dev.mortise.connectors.table;

import org.jspecify.annotations.NullMarked;
