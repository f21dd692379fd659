package dev.mortise.connectors.table;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Transform;

/**
 * The catalog's metadata for a table that is stored in a directory.
 *
 * @param provider the format, in lower case
 * @param partitionColumns the columns of identity partitions
 * @param hasPartitionTransforms whether a function of a column, such as days(c), partitions it too
 * @param isBucketed whether a file table has Spark's CLUSTERED BY buckets
 */
record TableMetadata(
    String provider,
    Path location,
    List<String> partitionColumns,
    boolean hasPartitionTransforms,
    boolean isBucketed,
    SortedMap<String, String> properties) {
  /** Returns empty for a table that has no location. */
  static Optional<TableMetadata> from(Table table, UnaryOperator<Path> qualifier) {
    Map<String, String> properties = table.properties();
    String location = properties.get(TableCatalog.PROP_LOCATION);
    if (location == null) {
      return Optional.empty();
    }
    String provider =
        properties.getOrDefault(TableCatalog.PROP_PROVIDER, "").toLowerCase(Locale.ROOT);
    List<String> partitionColumns = new ArrayList<>();
    boolean hasPartitionTransforms = false;
    boolean isBucketed = false;
    for (Transform transform : table.partitioning()) {
      switch (transform.name()) {
        case "identity" ->
            partitionColumns.add(String.join(".", transform.references()[0].fieldNames()));
        // Clustering only orders the rows within a partition.
        case "cluster_by" -> {}
        // Spark reports a file table's buckets and Iceberg's bucket partitions under one name.
        case "bucket", "sorted_bucket" -> {
          isBucketed = TableFormat.findByProvider(provider).isEmpty();
          hasPartitionTransforms |= !isBucketed;
        }
        default -> hasPartitionTransforms = true;
      }
    }
    return Optional.of(
        new TableMetadata(
            provider,
            qualifier.apply(new Path(location)),
            List.copyOf(partitionColumns),
            hasPartitionTransforms,
            isBucketed,
            new TreeMap<>(properties)));
  }

  boolean isPartitioned() {
    return hasPartitionTransforms || !partitionColumns.isEmpty();
  }
}
