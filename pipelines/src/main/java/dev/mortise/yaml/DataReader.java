package dev.mortise.yaml;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.mortise.spi.MortiseException;
import java.math.BigDecimal;
import java.math.BigInteger;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;

/** Converts a YAML node to a JSON tree. */
final class DataReader {
  /** With aliases, a small file can expand to an exponentially large or a cyclic tree. */
  private static final int MAX_VALUE_COUNT = 200_000;

  private static final JsonNodeFactory JSON = JsonNodeFactory.instance;

  private final YamlFile file;
  private final Parameters parameters;
  private final String label;

  DataReader(YamlFile file, Parameters parameters, String label) {
    this.file = file;
    this.parameters = parameters;
    this.label = label;
  }

  JsonNode read(Node node, int depth) {
    if (file.incrementValueCount() > MAX_VALUE_COUNT || depth > YamlParser.MAX_NESTING_DEPTH) {
      throw MortiseException.invalid(
          "%s: %s is too large or too deep; a pipeline's rows may hold %d values"
              .formatted(file.getLocation(node), label, MAX_VALUE_COUNT));
    }
    if (node instanceof SequenceNode list) {
      return JSON.arrayNode()
          .addAll(list.getValue().stream().map(item -> read(item, depth + 1)).toList());
    }
    if (node instanceof MappingNode) {
      ObjectNode object = JSON.objectNode();
      file.readEntries(node, label)
          .forEach((key, entry) -> object.set(key, read(entry.value(), depth + 1)));
      return object;
    }
    String text = YamlFile.isNull(node) ? null : parameters.interpolate(node, label).orElse("");
    if (text == null || !((ScalarNode) node).isPlain()) {
      return text == null ? JSON.nullNode() : JSON.textNode(text);
    }
    // Only text that round-trips becomes a number, so 007 and 1e3 stay strings.
    if (text.matches("-?(0|[1-9]\\d{0,37})(\\.\\d{1,37})?") && !text.matches("-[0.]+")) {
      return text.contains(".")
          ? new DecimalNode(new BigDecimal(text))
          : JSON.numberNode(new BigInteger(text));
    }
    return text.matches("true|false") ? JSON.booleanNode(text.equals("true")) : JSON.textNode(text);
  }
}
