package dev.mortise.connectors.jdbc.client;

import java.util.Optional;
import org.apache.spark.sql.sources.Filter;

/** Translates Spark's filters on one source into the database's SQL. */
public interface FilterTranslator {
  /** Returns a condition that matches exactly the same rows as {@code filter}, if one exists. */
  Optional<BoundSql> translate(Filter filter);
}
