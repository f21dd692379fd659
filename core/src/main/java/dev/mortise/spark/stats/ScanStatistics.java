package dev.mortise.spark.stats;

import static dev.mortise.spark.compat.Scala.list;

import dev.mortise.join.SideSize.Certainty;
import dev.mortise.spark.compat.Scala;
import dev.mortise.spark.plan.Scans;
import dev.mortise.spark.stats.SizeBound.Width;
import dev.mortise.spi.BoundedRelation;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.types.StringType;

/** Reads the size and the value ranges of a plan's leaves from their metadata. */
final class ScanStatistics {
  /** Values are padded to eight bytes. */
  private static final int AVERAGE_PADDING_BYTES = 4;

  /**
   * Spark reports Long.MAX_VALUE for a source of unknown size, which would result in thousands of
   * partitions.
   */
  private static final double UNKNOWN_SOURCE_BYTES = 1L << 30;

  private final ParquetFooters footers;

  ScanStatistics(ParquetFooters footers) {
    this.footers = footers;
  }

  /** Returns the bound of a leaf, after those of the filters that prune partitions. */
  SizeBound computeBound(LogicalPlan leaf, List<Expression> filters) {
    return switch (leaf) {
      case LocalRelation local -> measureLocal(local);
      case org.apache.spark.sql.catalyst.plans.logical.Range range ->
          new SizeBound(range.numElements().doubleValue(), Certainty.KNOWN, Map.of());
      case LogicalRelation relation
          when relation.relation() instanceof HadoopFsRelation files && isParquet(files) ->
          measureParquet(relation, files, filters);
      case LogicalRelation relation
          when relation.relation() instanceof BoundedRelation bounded
              && bounded.bounds().isPresent() ->
          convertBounds(relation, bounded.bounds().get());
      default -> estimateSize(leaf);
    };
  }

  Map<ExprId, ValueRange> findRanges(LogicalPlan leaf) {
    Map<ExprId, ValueRange> ranges = new HashMap<>();
    if (leaf instanceof LogicalRelation relation
        && relation.relation() instanceof HadoopFsRelation files
        && isParquet(files)) {
      Map<String, ValueRange> byName = readFooters(files, List.of()).ranges();
      list(leaf.output()).stream()
          .filter(column -> ValueRange.supports(column.dataType()))
          .forEach(column ->
              ranges.compute(
                  column.exprId(), (_, _) -> byName.get(column.name().toLowerCase(Locale.ROOT))));
    }
    return ranges;
  }

  private static boolean isParquet(HadoopFsRelation files) {
    return files.fileFormat().getClass() == ParquetFileFormat.class;
  }

  private ParquetFooters.Totals readFooters(HadoopFsRelation files, List<Expression> filters) {
    return footers.readTotals(
        Scans.listFiles(files, filters),
        () -> files.sparkSession().sessionState().newHadoopConfWithOptions(files.options()));
  }

  private static SizeBound measureLocal(LocalRelation local) {
    List<InternalRow> rows = list(local.data());
    Map<ExprId, Width> widths = new HashMap<>();
    List<Attribute> columns = list(local.output());
    for (int index = 0; index < columns.size(); index++) {
      int ordinal = index;
      if (columns.get(index).dataType() instanceof StringType) {
        double bytes =
            rows.stream()
                .mapToInt(row -> row.isNullAt(ordinal) ? 0 : row.getUTF8String(ordinal).numBytes())
                .average()
                .orElse(0);
        widths.put(columns.get(index).exprId(), new Width(bytes + AVERAGE_PADDING_BYTES, true));
      }
    }
    return new SizeBound(rows.size(), Certainty.KNOWN, widths);
  }

  private static SizeBound convertBounds(LogicalPlan relation, BoundedRelation.Bounds bounds) {
    Width text =
        new Width(
            (double) bounds.textBytes() / Math.max(1, bounds.rows()) + AVERAGE_PADDING_BYTES, true);
    Map<ExprId, Width> widths = new HashMap<>();
    list(relation.output()).forEach(column -> widths.put(column.exprId(), text));
    return new SizeBound((double) bounds.rows(), Certainty.UPPER_BOUND, widths);
  }

  private SizeBound measureParquet(
      LogicalPlan relation, HadoopFsRelation files, List<Expression> filters) {
    Set<String> partitionColumns = Set.of(files.partitionSchema().fieldNames());
    ParquetFooters.Totals totals = readFooters(files, filters);
    Map<ExprId, Width> widths = new HashMap<>();
    for (Attribute column : list(relation.output())) {
      String name = column.name().toLowerCase(Locale.ROOT);
      double bytes =
          partitionColumns.contains(column.name())
              ? column.dataType().defaultSize()
              : totals.bytes().getOrDefault(name, 0.0) / Math.max(1, totals.rowCount());
      widths.put(
          column.exprId(),
          new Width(bytes + AVERAGE_PADDING_BYTES, !totals.estimatedColumns().contains(name)));
    }
    return new SizeBound(
        totals.rowCount(), totals.isComplete() ? Certainty.KNOWN : Certainty.ESTIMATED, widths);
  }

  /** Uses catalog statistics if there are any, and otherwise Spark's count of bytes on disk. */
  private static SizeBound estimateSize(LogicalPlan leaf) {
    org.apache.spark.sql.catalyst.plans.logical.Statistics statistics = leaf.stats();
    double statedBytes = statistics.sizeInBytes().doubleValue();
    double bytes =
        statedBytes < Long.MAX_VALUE / 1e3
            ? Math.min(SizeBound.MAX_ESTIMATE, statedBytes)
            : UNKNOWN_SOURCE_BYTES;
    double rowCount =
        Scala.toOptional(statistics.rowCount())
            .map(scala.math.BigInt::doubleValue)
            .orElse(bytes / Math.max(1, leaf.schema().defaultSize()));
    return new SizeBound(rowCount, Certainty.ESTIMATED, Map.of());
  }
}
