package dev.mortise.connectors.file;

import dev.mortise.connectors.publish.PartitionPaths;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Corrects the types that Spark infers for partition columns. */
final class PartitionTypes {
  private static final Pattern TIMESTAMP_NAME =
      Pattern.compile("\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d(\\.\\d+)?Z?");

  private PartitionTypes() {}

  /**
   * Makes a numeric column STRING if Spark would alter a value, as it reads {@code id=007} as 7,
   * and a column of UTC timestamps TIMESTAMP.
   */
  static StructType withLosslessTypes(StructType schema, List<Path> files) {
    Map<String, Set<String>> values = new HashMap<>();
    files.stream()
        .map(Path::getParent)
        .distinct()
        .map(PartitionPaths::parsePartitionValues)
        .forEach(partition ->
            partition.forEach((column, value) ->
                values.computeIfAbsent(column, _ -> new HashSet<>()).add(value)));
    StructField[] fields = schema.fields().clone();
    for (int index = 0; index < fields.length; index++) {
      StructField field = fields[index];
      if (field.dataType() instanceof NumericType
          && !values.getOrDefault(field.name(), Set.of()).stream()
              .allMatch(value -> isLossless(value, field.dataType()))) {
        fields[index] = DataTypes.createStructField(field.name(), DataTypes.StringType, true);
      } else if (field.dataType() instanceof StringType
          && areTimestamps(values.getOrDefault(field.name(), Set.of()))) {
        fields[index] = DataTypes.createStructField(field.name(), DataTypes.TimestampType, true);
      }
    }
    return new StructType(fields);
  }

  /** Spark infers TIMESTAMP only for values without a zone. */
  private static boolean areTimestamps(Set<String> values) {
    return values.stream().anyMatch(value -> value.endsWith("Z"))
        && values.stream()
            .allMatch(value ->
                value.equals(PartitionPaths.NULL_VALUE) || TIMESTAMP_NAME.matcher(value).matches());
  }

  private static boolean isLossless(String value, DataType type) {
    return value.equals(PartitionPaths.NULL_VALUE)
        || (type instanceof DoubleType
            ? Double.toString(Double.parseDouble(value)).equals(value)
            : value.matches("0|-?[1-9]\\d*"));
  }
}
