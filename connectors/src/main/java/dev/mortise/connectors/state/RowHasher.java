package dev.mortise.connectors.state;

import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.spi.Columns;
import dev.mortise.spi.TypeCompatibility;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/** Hashes whole rows by column name and without NULLs, so that adding a column keeps the hash. */
final class RowHasher {
  private static final String TIME_FORMAT = "yyyy-MM-dd HH:mm:ss.SSSSSS";
  private static final Map<String, String> JSON_OPTIONS =
      Map.of(
          "ignoreNullFields",
          "true",
          "timeZone",
          "UTC",
          "timestampFormat",
          TIME_FORMAT,
          "timestampNTZFormat",
          TIME_FORMAT);
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

  static {
    JSON.getFactory()
        .setStreamReadConstraints(
            StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build());
  }

  private RowHasher() {}

  /** Returns a hash that does not change when a column's type is widened. */
  static Column hashRows(Dataset<Row> rows) {
    Map<String, String> options = new HashMap<>(JSON_OPTIONS);
    options.put("dateFormat", "yyyy-MM-dd '00:00:00.000000'");
    Column row = functions.struct(Columns.named(List.of(rows.columns())));
    DataType widenedSchema = TypeCompatibility.widenFloats(rows.schema());
    return functions
        .udf((UDF1<String, byte[]>) RowHasher::hashJson, DataTypes.BinaryType)
        .apply(
            functions.to_json(
                widenedSchema.equals(rows.schema()) ? row : row.cast(widenedSchema), options));
  }

  /** Returns the hash that a version 1 state stores. */
  static Column hashRowsAsVersion1(Dataset<Row> rows) {
    Column json =
        functions.to_json(
            functions.struct(Columns.named(Stream.of(rows.columns()).sorted().toList())),
            JSON_OPTIONS);
    return functions.unhex(functions.sha2(json, 256));
  }

  private static byte[] hashJson(String json) throws IOException {
    StringBuilder canonical = new StringBuilder();
    appendCanonical(JSON.readTree(json), canonical);
    return DigestUtils.sha256(canonical.toString());
  }

  private static void appendCanonical(JsonNode node, StringBuilder text) {
    if (node.isObject()) {
      text.append('{');
      node.properties().stream()
          .sorted(Map.Entry.comparingByKey())
          .forEach(field -> {
            appendScalar(field.getKey(), text);
            appendCanonical(field.getValue(), text);
          });
      text.append('}');
    } else if (node.isArray()) {
      text.append('[');
      node.forEach(element -> appendCanonical(element, text));
      text.append(']');
    } else if (node.isNull()) {
      text.append('-');
    } else {
      // A number equals its text, because JSON inference widens mixed values to STRING.
      appendScalar(node.isNumber() ? formatNumber(node.decimalValue()) : node.asText(), text);
    }
  }

  private static void appendScalar(String value, StringBuilder text) {
    text.append(value.length()).append(':').append(value);
  }

  /** 5, 5.0 and 5.00 are one value, and so are 0.1 and the FLOAT 0.1 as a DOUBLE. */
  private static String formatNumber(BigDecimal number) {
    BigDecimal stripped = number.stripTrailingZeros();
    double value = number.doubleValue();
    boolean isWidenedFloat =
        stripped.scale() > 0
            && (float) value == value
            && BigDecimal.valueOf(value).compareTo(number) == 0;
    return (isWidenedFloat
            ? new BigDecimal(Float.toString((float) value)).stripTrailingZeros()
            : stripped)
        .toPlainString();
  }
}
