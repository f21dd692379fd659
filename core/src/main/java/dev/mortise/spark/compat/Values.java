package dev.mortise.spark.compat;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Converts Catalyst values to Java objects that compare by content and serialize as JSON. */
public final class Values {
  private Values() {}

  public static List<@Nullable Object> convertRow(SpecializedGetters row, List<DataType> types) {
    List<@Nullable Object> values = new ArrayList<>();
    for (int index = 0; index < types.size(); index++) {
      values.add(
          row.isNullAt(index)
              ? null
              : convertValue(row.get(index, types.get(index)), types.get(index)));
    }
    return values;
  }

  /** Formats a key as {@code 7}, {@code NULL} or {@code (7, EUR)}. */
  public static String formatKey(InternalRow key, List<DataType> types) {
    String text =
        convertRow(key, types).stream()
            .map(value -> Objects.toString(value, "NULL"))
            .collect(joining(", "));
    return types.size() > 1 ? "(" + text + ")" : text;
  }

  private static Object convertValue(Object value, DataType type) {
    return switch (type) {
      case StructType struct ->
          convertRow(
              (InternalRow) value, Stream.of(struct.fields()).map(StructField::dataType).toList());
      case ArrayType array -> convertArray((ArrayData) value, array.elementType());
      case MapType map -> {
        List<@Nullable Object> keys = convertArray(((MapData) value).keyArray(), map.keyType());
        List<@Nullable Object> values =
            convertArray(((MapData) value).valueArray(), map.valueType());
        Map<String, @Nullable Object> entries = new TreeMap<>();
        IntStream.range(0, keys.size())
            .forEach(i -> entries.put(String.valueOf(keys.get(i)), values.get(i)));
        yield entries;
      }
      case BinaryType _ -> HexFormat.of().formatHex((byte[]) value);
      case DecimalType _ -> ((Decimal) value).toJavaBigDecimal();
      // Adding zero normalizes -0.0 to 0.0, which Spark treats as equal.
      case DoubleType _ -> (Double) value + 0.0;
      case NumericType _, BooleanType _ -> value;
      default ->
          Expressions.castToString(new Literal(value, type)).eval(InternalRow.empty()).toString();
    };
  }

  private static List<@Nullable Object> convertArray(ArrayData array, DataType element) {
    return convertRow(array, Collections.nCopies(array.numElements(), element));
  }
}
