package dev.mortise.yaml;

import dev.mortise.graph.Location;
import dev.mortise.spi.MortiseException;
import java.io.ByteArrayInputStream;
import java.nio.charset.CharacterCodingException;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Parses YAML into a tree of nodes, within size limits. No tag constructs an object. */
final class YamlParser {
  static final int MAX_FILE_BYTES = 4 << 20;
  static final int MAX_NESTING_DEPTH = 40;
  private static final int MAX_ALIAS_COUNT = 2_000;

  private YamlParser() {}

  /** Returns the root node. A syntax error throws immediately, because it prevents validation. */
  static Node parse(String name, byte[] bytes) {
    LoaderOptions limits = new LoaderOptions();
    limits.setCodePointLimit(MAX_FILE_BYTES);
    limits.setNestingDepthLimit(MAX_NESTING_DEPTH);
    limits.setMaxAliasesForCollections(MAX_ALIAS_COUNT);
    Node root;
    try {
      root = new Yaml(limits).compose(new UnicodeReader(new ByteArrayInputStream(bytes)));
    } catch (MarkedYAMLException e) {
      throw MortiseException.invalid(
          toLocation(name, e.getProblemMark()) + ": not valid YAML: " + e.getProblem());
    } catch (YAMLException e) {
      throw MortiseException.invalid(
          name
              + ": "
              + (e.getCause() instanceof CharacterCodingException
                  ? "the text is not UTF-8; save it as UTF-8"
                  : e.getMessage()));
    }
    if (root == null) {
      throw MortiseException.invalid(name + ": the file is empty");
    }
    return root;
  }

  static Location toLocation(String name, Mark mark) {
    return new Location(name, mark.getLine() + 1, mark.getColumn() + 1);
  }
}
