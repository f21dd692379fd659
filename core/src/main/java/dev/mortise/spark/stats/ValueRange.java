package dev.mortise.spark.stats;

import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.IntegralType;

/** The minimum and maximum of an integral or date column. */
record ValueRange(long min, long max) {
  static boolean supports(DataType type) {
    return type instanceof IntegralType || type instanceof DateType;
  }

  double countValues() {
    return (double) max - min + 1;
  }

  ValueRange union(ValueRange other) {
    return new ValueRange(Math.min(min, other.min), Math.max(max, other.max));
  }

  /** Returns the fraction of values below {@code bound}, assuming a uniform distribution. */
  double getFractionBelow(double bound) {
    return Math.max(0, Math.min(1, (bound - min) / countValues()));
  }
}
