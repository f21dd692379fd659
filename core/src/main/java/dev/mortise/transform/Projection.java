package dev.mortise.transform;

import dev.mortise.spi.OptionException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Builds a stage's output columns, and rejects duplicate names. */
final class Projection {
  private final Map<String, Column> columns = new LinkedHashMap<>();
  private final Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);

  void add(String name, Column value) {
    if (!names.add(name)) {
      throw new OptionException(
          "columns", "the output would have two columns named '" + name + "'");
    }
    columns.put(name, value.as(name));
  }

  Dataset<Row> applyTo(Dataset<Row> rows) {
    return rows.select(columns.values().toArray(Column[]::new));
  }
}
