package dev.mortise.spark.sql;

import dev.mortise.spark.compat.Rdds;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.StructType;

/**
 * Converts a source's rows to Spark's internal values. Spark's own encoder would also validate and
 * copy each row.
 */
public final class InternalRows {
  private InternalRows() {}

  /** Spark declares the result of a relation's scan as rows, also if it holds internal ones. */
  @SuppressWarnings("unchecked")
  public static RDD<Row> convert(JavaRDD<Row> rows, StructType schema) {
    return (RDD<Row>)
        (RDD<?>)
            Rdds.<Row, GenericInternalRow>mapPartitions(
                    rows, (_, partition) -> convertPartition(partition, schema))
                .rdd();
  }

  private static Iterator<GenericInternalRow> convertPartition(
      Iterator<Row> rows, StructType schema) {
    List<scala.Function1<Object, Object>> converters =
        Stream.of(schema.fields())
            .map(field -> CatalystTypeConverters.createToCatalystConverter(field.dataType()))
            .toList();
    return IteratorUtils.transformedIterator(
        rows,
        row -> {
          Object[] values = new Object[converters.size()];
          for (int index = 0; index < values.length; index++) {
            Object value = row.get(index);
            values[index] =
                value == null || value instanceof Long ? value : converters.get(index).apply(value);
          }
          return new GenericInternalRow(values);
        });
  }
}
