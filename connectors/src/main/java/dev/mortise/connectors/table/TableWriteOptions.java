package dev.mortise.connectors.table;

import dev.mortise.connectors.publish.PartitionValues;
import dev.mortise.connectors.write.MergeOptions;
import dev.mortise.connectors.write.SchemaAdapter;
import dev.mortise.connectors.write.TableMode;
import dev.mortise.spi.Columns;
import dev.mortise.spi.EmptyOverwrite;
import dev.mortise.spi.Inline;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.StageContext;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.types.StructType;

/** The options of every table sink. */
public record TableWriteOptions(
    @Option(doc = "Stage to write.") Input input,
    @Inline TableName name,
    @Option(doc = "How to treat the table's existing rows.") TableMode mode,
    @Option(doc = "For a merge, the columns that identify a row.") List<String> keys,
    @Inline MergeOptions merge,
    @Option(
            doc =
                "How a new table is partitioned. Iceberg also accepts transforms such as days(c)"
                    + " and bucket(16, c).")
        List<String> partitionBy,
    @Option(doc = "Partitions that an overwrite replaces even if it has no rows for them.")
        List<Map<String, String>> partitions,
    @Option(doc = "What to do with columns that the table lacks.", orElse = "fail")
        NewColumns newColumns,
    @Option(
            doc =
                "A directory for the lock and the journal. By default they are next to the table.")
        Optional<String> workFolder,
    @Option(doc = EmptyOverwrite.OPTION_DOC, orElse = "false") boolean allowEmpty) {

  /** What to do with columns that the table lacks. */
  public enum NewColumns {
    FAIL,
    ADD
  }

  public TableWriteOptions {
    mode.checkKeys(keys);
    merge.checkMode(mode, keys);
    if (merge.sequenceBy().isPresent() && workFolder.isPresent()) {
      throw new OptionException(
          "work-folder",
          "'sequence-by' keeps its state next to the table, so it cannot be combined with"
              + " 'work-folder'");
    }
    PartitionValues.requireVisibleNames(partitionBy);
    if (!partitions.isEmpty() && mode != TableMode.OVERWRITE) {
      throw new OptionException("partitions", "'partitions' applies only to mode: overwrite");
    }
  }

  /** Validates the input and the options against the table, which may not exist yet. */
  void checkSchema(StructType schema, SparkTable table, StageContext context) {
    StructType rows = merge.checkInput(schema, input, context);
    Columns.require(rows, "keys", keys);
    List<String> partitionColumns = partitionBy.stream().map(SparkTable::getSourceColumn).toList();
    Columns.require(rows, "partition-by", partitionColumns);
    List<String> identityColumns = partitionBy.stream().filter(partitionColumns::contains).toList();
    List<String> tablePartitionColumns = identityColumns;
    if (table.exists()) {
      SchemaAdapter.checkSchema(
          rows,
          table.getSchema(),
          Optional.of("set new-columns: add, or drop it from the input")
              .filter(_ -> newColumns == NewColumns.FAIL));
      TableMetadata metadata = table.getMetadata();
      tablePartitionColumns = metadata.partitionColumns();
      if (!partitionBy.isEmpty()
          && (!metadata.isPartitioned()
              || !String.valueOf(tablePartitionColumns)
                  .equalsIgnoreCase(identityColumns.toString()))) {
        throw new OptionException(
            "partition-by",
            "%s is partitioned by %s, and 'partition-by' cannot change that"
                .formatted(table, tablePartitionColumns));
      }
      Columns.require(rows, "input", tablePartitionColumns);
    }
    for (Map<String, String> partition : partitions) {
      if (partition.isEmpty() || !tablePartitionColumns.containsAll(partition.keySet())) {
        throw new OptionException(
            "partitions",
            "each of 'partitions' must specify values for partition columns, which are "
                + tablePartitionColumns);
      }
    }
  }
}
