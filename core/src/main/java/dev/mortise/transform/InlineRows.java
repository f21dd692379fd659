package dev.mortise.transform;

import static org.apache.spark.sql.functions.col;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.mortise.spi.Columns;
import dev.mortise.spi.Data;
import dev.mortise.spi.Names;
import dev.mortise.spi.OptionException;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Converts rows that are written in YAML to a DataFrame. */
public final class InlineRows {
  private InlineRows() {}

  /**
   * Returns the columns that the rows contain, in order of first appearance, followed by the
   * remaining declared columns.
   */
  public static Dataset<Row> of(SparkSession spark, List<Data> rows, StructType declaredSchema) {
    List<JsonNode> trees = rows.stream().map(Data::tree).toList();
    if (!trees.stream().allMatch(JsonNode::isObject)) {
      throw new OptionException("rows", "each row must be a map, such as {id: 1, name: Ada}");
    }
    StructType columns = new StructType();
    for (StructField inferred : ((StructType) inferType(trees, new StructType())).fields()) {
      StructField column = Columns.find(declaredSchema, inferred.name()).orElse(inferred);
      requireMatchingShape(
          listFieldValues(trees, inferred.name()), column.dataType(), column.name());
      columns = columns.add(inferred.name(), column.dataType());
    }
    for (StructField column : declaredSchema.fields()) {
      columns =
          Columns.find(columns, column.name()).isPresent()
              ? columns
              : columns.add(column.name(), column.dataType());
    }
    if (columns.isEmpty()) {
      throw new OptionException("rows", "'schema' is required if 'rows' is empty");
    }
    StructType stringSchema = (StructType) withStringLeaves(columns);
    Dataset<Row> parsed =
        spark
            .createDataset(
                trees.stream().map(tree -> convertLeavesToStrings(tree).toString()).toList(),
                Encoders.STRING())
            .select(functions.from_json(col("value"), stringSchema).as("row"))
            .select("row.*");
    return parsed.select(
        Stream.of(columns.fields())
            .map(column ->
                Columns.castExactly(stringSchema.apply(column.name()), column.dataType())
                    .as(column.name()))
            .toArray(Column[]::new));
  }

  private static List<JsonNode> listFieldValues(List<JsonNode> objects, String name) {
    return objects.stream()
        .map(object -> object.path(name))
        .filter(value -> !value.isNull() && !value.isMissingNode())
        .toList();
  }

  private static List<JsonNode> listElements(List<JsonNode> containers) {
    return containers.stream()
        .flatMap(JsonNode::valueStream)
        .filter(value -> !value.isNull())
        .toList();
  }

  private static List<String> listFieldNames(List<JsonNode> objects) {
    return objects.stream()
        .flatMap(JsonNode::propertyStream)
        .map(Map.Entry::getKey)
        .distinct()
        .toList();
  }

  private static DataType inferType(List<JsonNode> values, DataType defaultType) {
    if (values.isEmpty()) {
      return defaultType;
    }
    if (values.stream().allMatch(JsonNode::isObject)) {
      return new StructType(
          listFieldNames(values).stream()
              .map(name ->
                  DataTypes.createStructField(
                      name, inferType(listFieldValues(values, name), DataTypes.StringType), true))
              .toArray(StructField[]::new));
    }
    if (values.stream().allMatch(JsonNode::isArray)) {
      return DataTypes.createArrayType(inferType(listElements(values), DataTypes.StringType));
    }
    if (values.stream().allMatch(value -> value.isIntegralNumber() && value.canConvertToLong())) {
      return DataTypes.LongType;
    }
    if (values.stream().allMatch(JsonNode::isNumber)) {
      int scale =
          values.stream().mapToInt(value -> value.decimalValue().scale()).max().orElseThrow();
      int integerDigits =
          values.stream()
              .mapToInt(value -> value.decimalValue().precision() - value.decimalValue().scale())
              .max()
              .orElseThrow();
      int precision = Math.max(1, integerDigits) + scale;
      return precision > DecimalType.MAX_PRECISION()
          ? DataTypes.StringType
          : DataTypes.createDecimalType(precision, scale);
    }
    return values.stream().allMatch(JsonNode::isBoolean)
        ? DataTypes.BooleanType
        : DataTypes.StringType;
  }

  /**
   * Spark's JSON parser would convert a value of the wrong shape to NULL, and drop a field that the
   * type lacks.
   */
  private static void requireMatchingShape(List<JsonNode> values, DataType type, String path) {
    Predicate<JsonNode> hasExpectedShape =
        type instanceof ArrayType
            ? JsonNode::isArray
            : type instanceof StructType || type instanceof MapType
                ? JsonNode::isObject
                : JsonNode::isValueNode;
    if (!values.stream().allMatch(hasExpectedShape)) {
      throw new OptionException(
          "rows", "'%s' has a value that is not %s".formatted(path, type.sql()));
    }
    if (type instanceof StructType struct) {
      for (String name : listFieldNames(values)) {
        if (!List.of(struct.fieldNames()).contains(name)) {
          throw new OptionException(
              "rows",
              "'%s' has no field '%s'%s"
                  .formatted(
                      path, name, Names.formatSuggestion(name, List.of(struct.fieldNames()))));
        }
        requireMatchingShape(
            listFieldValues(values, name), struct.apply(name).dataType(), path + "." + name);
      }
    } else if (type instanceof ArrayType array) {
      requireMatchingShape(listElements(values), array.elementType(), path);
    } else if (type instanceof MapType map) {
      requireMatchingShape(listElements(values), map.valueType(), path);
    }
  }

  /** Spark's parser would convert a number to a double before converting it to a string. */
  private static JsonNode convertLeavesToStrings(JsonNode value) {
    JsonNodeFactory json = JsonNodeFactory.instance;
    if (value.isObject()) {
      ObjectNode object = json.objectNode();
      value
          .properties()
          .forEach(
              member -> object.set(member.getKey(), convertLeavesToStrings(member.getValue())));
      return object;
    }
    if (value.isArray()) {
      return json.arrayNode()
          .addAll(value.valueStream().map(InlineRows::convertLeavesToStrings).toList());
    }
    return value.isNull()
        ? value
        : json.textNode(value.isNumber() ? value.decimalValue().toPlainString() : value.asText());
  }

  private static DataType withStringLeaves(DataType type) {
    if (type instanceof StructType struct) {
      return new StructType(
          Stream.of(struct.fields())
              .map(field ->
                  DataTypes.createStructField(
                      field.name(), withStringLeaves(field.dataType()), true))
              .toArray(StructField[]::new));
    }
    if (type instanceof ArrayType array) {
      return DataTypes.createArrayType(withStringLeaves(array.elementType()));
    }
    return type instanceof MapType map
        ? DataTypes.createMapType(DataTypes.StringType, withStringLeaves(map.valueType()))
        : DataTypes.StringType;
  }
}
