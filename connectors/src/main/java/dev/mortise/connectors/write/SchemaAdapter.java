package dev.mortise.connectors.write;

import static org.apache.spark.sql.functions.col;

import dev.mortise.spi.Columns;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.TypeCompatibility;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Adapts a sink's rows to a table's schema. Columns match by name, and casts must be lossless. */
public final class SchemaAdapter {
  private SchemaAdapter() {}

  /** Returns the columns of {@code schema} that {@code otherSchema} lacks. */
  public static List<StructField> listMissingColumns(StructType schema, StructType otherSchema) {
    return Stream.of(schema.fields())
        .filter(column -> Columns.find(otherSchema, column.name()).isEmpty())
        .toList();
  }

  /**
   * Rejects inconvertible types, and columns that the table lacks.
   *
   * @param advice the fix for a column that the table lacks; if empty, such columns are accepted
   */
  public static void checkSchema(StructType rows, StructType table, Optional<String> advice) {
    List<OptionException> errors = new ArrayList<>();
    for (StructField column : rows.fields()) {
      Optional<StructField> target = Columns.find(table, column.name());
      if (target.isEmpty()) {
        advice.ifPresent(text ->
            errors.add(
                new OptionException(
                    "input", "the table has no column '%s'; %s".formatted(column.name(), text))));
      } else if (!TypeCompatibility.isConvertible(column.dataType(), target.get().dataType())) {
        errors.add(
            new OptionException(
                "input",
                "'%s' is %s, but the table's column is %s; cast it first"
                    .formatted(
                        column.name(), column.dataType().sql(), target.get().dataType().sql())));
      }
    }
    OptionException.throwAll(errors);
  }

  /**
   * Returns {@code rows} with the table's column names and types. The query fails at a value that
   * the cast would change.
   */
  public static Dataset<Row> convertRows(Dataset<Row> rows, StructType table) {
    return rows.select(
        Stream.of(rows.schema().fields())
            .map(column -> {
              StructField target = Columns.find(table, column.name()).orElse(column);
              return Columns.castExactly(column, target.dataType()).as(target.name());
            })
            .toArray(Column[]::new));
  }

  /** A merge of duplicate keys would be nondeterministic. */
  public static void requireUniqueKeys(Dataset<Row> rows, List<String> keys, String stageName) {
    Column[] columns = Columns.named(keys);
    for (Row row :
        rows.groupBy(functions.struct(columns).as("key"))
            .count()
            .where(col("count").gt(1))
            .takeAsList(1)) {
      throw createDuplicateKeyError(
          stageName, row.getStruct(0).mkString(", "), Long.toString(row.getLong(1)));
    }
  }

  public static MortiseException createDuplicateKeyError(
      String stageName, String key, String rowCount) {
    return MortiseException.checkFailed(
        "stage '%s': key (%s) occurs in %s rows, but a merge requires unique keys"
            .formatted(stageName, key, rowCount));
  }
}
