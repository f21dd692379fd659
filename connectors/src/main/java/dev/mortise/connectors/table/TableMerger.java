package dev.mortise.connectors.table;

import static java.util.stream.Collectors.joining;

import dev.mortise.connectors.write.MergeOptions;
import dev.mortise.spi.Columns;
import dev.mortise.spi.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.VariantType;

/** Applies staged rows to a Delta or Iceberg table, in one MERGE statement. */
final class TableMerger {
  private static final String DELETED = MergeOptions.DELETED_COLUMN;

  private final SparkTable table;
  private final TableWritePlan plan;
  private final Dataset<Row> stagedRows;
  private final List<String> storedColumns;

  TableMerger(
      SparkTable table, TableWritePlan plan, Dataset<Row> stagedRows, List<String> storedColumns) {
    this.table = table;
    this.plan = plan;
    this.stagedRows = stagedRows;
    this.storedColumns = storedColumns;
  }

  /** {@code source} has the staged rows. */
  void merge(Dataset<Row> source) {
    Optional<TableWritePlan.Changes> changes = Optional.ofNullable(plan.changes());
    boolean isSnapshot = changes.filter(TableWritePlan.Changes::deleteMissing).isPresent();
    boolean marksDeletions = isSnapshot || plan.marksDeletions();
    String view = "mortise_" + UUID.randomUUID().toString().replace("-", "");
    source.createOrReplaceTempView(view);
    List<String> columns = storedColumns.stream().map(Names::quoteIdentifier).toList();
    UnaryOperator<String> compareSequences =
        operator ->
            changes
                .map(TableWritePlan.Changes::sequence)
                .map(Names::quoteIdentifier)
                .map(
                    name -> " AND (t.%1$s IS NULL OR s.%1$s %2$s t.%1$s)".formatted(name, operator))
                .orElse("");
    String isUpsert = marksDeletions ? " AND s." + DELETED + " = 0" : "";
    String statement =
        "MERGE INTO %s t USING %s s ON %s %s WHEN MATCHED%s THEN UPDATE SET %s WHEN NOT MATCHED%s THEN INSERT (%s) VALUES (%s)"
            .formatted(
                table.getQuotedName(),
                isSnapshot ? formatDifferences(view) : view,
                isSnapshot ? formatKeyMatch() : formatBoundedKeyMatch(),
                marksDeletions
                    ? "WHEN MATCHED AND s.%s = 1%s THEN DELETE"
                        .formatted(DELETED, compareSequences.apply(">="))
                    : "",
                isUpsert + compareSequences.apply(">"),
                columns.stream().map("t.%1$s = s.%1$s"::formatted).collect(joining(", ")),
                isUpsert,
                String.join(", ", columns),
                columns.stream().map("s."::concat).collect(joining(", ")));
    table.runWithSettings(
        Map.of("spark.mortise.broadcastMergeSource", "true"), () -> table.executeSql(statement));
  }

  private String formatKeyMatch() {
    return plan.keys().stream()
        .map(Names::quoteIdentifier)
        .map("t.%1$s <=> s.%1$s"::formatted)
        .collect(joining(" AND "));
  }

  /** A key that is never NULL hashes faster, and its bounds let the table skip files. */
  private String formatBoundedKeyMatch() {
    Row statistics =
        stagedRows
            .select(
                plan.keys().stream()
                    .map(Columns::named)
                    .map(key ->
                        functions.struct(
                            functions.bool_or(key.isNull()),
                            functions.min(key),
                            functions.max(key)))
                    .toArray(Column[]::new))
            .first();
    List<String> terms = new ArrayList<>();
    for (int index = 0; index < plan.keys().size(); index++) {
      String key = Names.quoteIdentifier(plan.keys().get(index));
      Row bounds = statistics.getStruct(index);
      boolean hasOnlyValues = Boolean.FALSE.equals(bounds.get(0));
      terms.add("t.%1$s %2$s s.%1$s".formatted(key, hasOnlyValues ? "=" : "<=>"));
      if (hasOnlyValues && (bounds.get(1) instanceof Long || bounds.get(1) instanceof Integer)) {
        terms.add("t.%s BETWEEN %s AND %s".formatted(key, bounds.get(1), bounds.get(2)));
      }
    }
    return String.join(" AND ", terms);
  }

  /**
   * Turns a snapshot into changes, so that a file with no changed key is not rewritten. The table
   * may have a key twice.
   */
  private String formatDifferences(String snapshot) {
    List<String> values = new ArrayList<>();
    List<String> keys = new ArrayList<>();
    for (String name : storedColumns) {
      String value =
          "if(s.%s IS NULL, t.%2$s, s.%2$s)".formatted(DELETED, Names.quoteIdentifier(name));
      boolean isKey = plan.keys().stream().anyMatch(name::equalsIgnoreCase);
      values.add((isKey ? value : "first(" + value + ")") + " AS " + Names.quoteIdentifier(name));
      if (isKey) {
        keys.add(value);
      }
    }
    return """
    (SELECT %2$s, first(coalesce(s.%1$s, 1)) AS %1$s
    FROM (SELECT *%3$s FROM %4$s) s FULL JOIN (SELECT *, 0 AS %1$s FROM %5$s) t ON %6$s
    WHERE NOT (s.%1$s <=> t.%1$s AND %7$s) GROUP BY %8$s)
    """
        .formatted(
            DELETED,
            String.join(", ", values),
            plan.marksDeletions() ? "" : ", 0 AS " + DELETED,
            snapshot,
            table.getQuotedName(),
            formatKeyMatch(),
            storedColumns.stream().map(this::formatIdentityTest).collect(joining(" AND ")),
            String.join(", ", keys));
  }

  /** The texts tell apart what equality does not: -0.0 and 0.0, or two cases under a collation. */
  private String formatIdentityTest(String name) {
    boolean isComparable =
        !stagedRows
            .schema()
            .apply(name)
            .dataType()
            .existsRecursively(type -> type instanceof MapType || type instanceof VariantType);
    return isComparable
        ? "s.%1$s <=> t.%1$s AND string(s.%1$s) <=> string(t.%1$s)"
            .formatted(Names.quoteIdentifier(name))
        : "s.%1$s IS NULL AND t.%1$s IS NULL".formatted(Names.quoteIdentifier(name));
  }
}
