/** SQL parsing, parameter binding, configuration keys, and file and column lineage. */
@NullMarked
package dev.mortise.spark.sql;

import org.jspecify.annotations.NullMarked;
