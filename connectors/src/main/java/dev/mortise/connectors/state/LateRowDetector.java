package dev.mortise.connectors.state;

import dev.mortise.spi.Columns;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DatetimeType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.TimestampType;

/**
 * Counts the rows below a watermark's bound, which are never read again, to detect late ones. It
 * buckets them by distance from the bound, so that deleting old rows does not hide a late one.
 */
final class LateRowDetector {
  private static final int BUCKETS_PER_DOUBLING = 8;

  private final Map<Integer, Long> countsBelowPreviousBound = new HashMap<>();
  private final Map<Integer, Long> countsBelowNextBound = new TreeMap<>();

  /** Counts below both bounds in one scan of the column. */
  LateRowDetector(Dataset<Row> rows, StructField column, Column previousBound, Column nextBound) {
    for (Row group :
        rows.where(Columns.named(column.name()).lt(nextBound))
            .groupBy(computeBucket(column, previousBound), computeBucket(column, nextBound))
            .count()
            .collectAsList()) {
      if (!group.isNullAt(0)) {
        countsBelowPreviousBound.merge(group.getInt(0), group.getLong(2), Long::sum);
      }
      countsBelowNextBound.merge(group.getInt(1), group.getLong(2), Long::sum);
    }
  }

  private static Column computeBucket(StructField column, Column bound) {
    Column value = Columns.named(column.name());
    Column distance =
        switch (column.dataType()) {
          case TimestampType _ -> functions.unix_micros(bound).minus(functions.unix_micros(value));
          case DatetimeType _ ->
              functions.timestamp_diff(
                  "MICROSECOND",
                  value.cast(DataTypes.TimestampNTZType),
                  bound.cast(DataTypes.TimestampNTZType));
          // Decimal arithmetic is slow, and needed only on overflow.
          default ->
              functions.coalesce(
                  functions
                      .try_subtract(bound.cast(DataTypes.LongType), value)
                      .cast(DataTypes.DoubleType),
                  bound.cast("DECIMAL(20)").minus(value).cast(DataTypes.DoubleType));
        };
    return functions.when(
        value.lt(bound),
        functions.log2(distance).multiply(BUCKETS_PER_DOUBLING).cast(DataTypes.IntegerType));
  }

  /** Returns a lower bound on the number of new rows below the previous bound. */
  long countLateRows(Map<Integer, Long> savedCounts) {
    return countsBelowPreviousBound.entrySet().stream()
        .mapToLong(bucket ->
            Math.max(0, bucket.getValue() - savedCounts.getOrDefault(bucket.getKey(), 0L)))
        .sum();
  }

  Map<Integer, Long> getCountsBelowNextBound() {
    return countsBelowNextBound;
  }
}
