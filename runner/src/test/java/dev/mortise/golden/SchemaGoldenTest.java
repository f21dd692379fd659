package dev.mortise.golden;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class SchemaGoldenTest {
  private static final Pattern REQUIRED_OR_DEFAULT = Pattern.compile("(Required\\.|Default: .*)$");
  private static final String SCALAR = "{\"type\":[\"string\",\"number\",\"boolean\"]}";
  private static final String PLACEHOLDER = "{\"pattern\":\"\\\\$\\\\{\",\"type\":\"string\"}";

  @Test
  void printsSchemaOfBuiltInStages() throws IOException {
    JsonNode schema = Golden.JSON.readTree(Golden.runWithPlugins(List.of(), 0, "schema"));

    List<String> lines = new ArrayList<>();
    flatten("", schema, lines);

    Golden.assertMatches("schema.txt", lines);
  }

  /** Adds one line for each option. Of a description, it keeps only "Required." or the default. */
  private static void flatten(String pointer, JsonNode schema, List<String> lines) {
    String suffix = "";
    if (schema instanceof ObjectNode object && object.path("description").isTextual()) {
      Matcher match = REQUIRED_OR_DEFAULT.matcher(object.remove("description").asText());
      suffix = match.find() ? " " + match.group() : "";
    }
    if (!schema.toString().contains("\"properties\"") || schema.has("if")) {
      String json = schema.toString().replace(SCALAR, "SCALAR").replace(PLACEHOLDER, "PLACEHOLDER");
      lines.add(pointer + " " + json + suffix);
      return;
    }
    if (!suffix.isEmpty()) {
      lines.add(pointer + suffix);
    }
    for (int index = 0; schema.isArray() && index < schema.size(); index++) {
      flatten(pointer + "/-", schema.get(index), lines);
    }
    for (var property : schema.properties()) {
      if (property.getKey().equals("properties")) {
        property
            .getValue()
            .forEachEntry((name, option) -> flatten(pointer + "." + name, option, lines));
      } else {
        flatten(pointer + "/" + property.getKey(), property.getValue(), lines);
      }
    }
  }
}
