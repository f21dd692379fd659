package dev.mortise.yaml;

import dev.mortise.graph.Location;
import dev.mortise.graph.ValidationErrors;
import dev.mortise.spi.ByteSize;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.Names;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.commons.io.FilenameUtils;
import org.yaml.snakeyaml.DumperOptions;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/** Reads the nodes of a YAML file and of its includes, and reports errors with their locations. */
final class YamlFile {

  record Entry(String key, Node keyNode, Node value) {}

  private final String name;
  private final ValidationErrors problems;
  private final IdentityHashMap<Node, Map<String, Entry>> entriesByNode = new IdentityHashMap<>();

  private final Environment environment;

  /** The file name for each mark outside the main file. */
  private final IdentityHashMap<Mark, String> includedFileByMark = new IdentityHashMap<>();

  private int valueCount;

  YamlFile(String name, Environment environment, ValidationErrors problems) {
    this.name = name;
    this.environment = environment;
    this.problems = problems;
  }

  String getName() {
    return name;
  }

  /** Counts one value of inline data, and returns the total. */
  int incrementValueCount() {
    return ++valueCount;
  }

  /** Resolves a relative {@code path} against the main file's directory. */
  String resolvePath(String path) {
    return path.matches("/.*|[a-zA-Z][a-zA-Z0-9+.-]+:/.*")
        ? path
        : FilenameUtils.getFullPath(name) + path.replaceFirst("^\\./", "");
  }

  private byte[] readBytes(String location, String errorPrefix) {
    try (InputStream content = environment.open(location)) {
      byte[] bytes = content.readNBytes(YamlParser.MAX_FILE_BYTES + 1);
      if (bytes.length > YamlParser.MAX_FILE_BYTES) {
        throw MortiseException.invalid(
            location
                + ": a pipeline file may be at most "
                + ByteSize.format(YamlParser.MAX_FILE_BYTES));
      }
      return bytes;
    } catch (IOException e) {
      throw MortiseException.invalid(errorPrefix + e.getMessage());
    }
  }

  /** Reads the file at {@code location}. An error is reported at {@code referenceNode}. */
  String readFileText(String location, Node referenceNode) {
    try {
      return org.apache.commons.io.IOUtils.toString(
          new org.yaml.snakeyaml.reader.UnicodeReader(
              new ByteArrayInputStream(
                  readBytes(location, getLocation(referenceNode) + ": cannot read "))));
    } catch (IOException e) {
      throw MortiseException.invalid(location + ": the text is not UTF-8; save it as UTF-8");
    }
  }

  Node parseMain() {
    return YamlParser.parse(name, readBytes(name, "cannot read the pipeline: "));
  }

  Node parseInclude(String location, Node referenceNode) {
    Node root =
        YamlParser.parse(
            location, readBytes(location, getLocation(referenceNode) + ": cannot read "));
    Deque<Node> pending = new ArrayDeque<>(List.of(root));
    Set<Node> visited = Collections.newSetFromMap(new IdentityHashMap<>());
    while (!pending.isEmpty()) {
      Node node = pending.pop();
      includedFileByMark.put(node.getStartMark(), location);
      if (node instanceof MappingNode map && visited.add(node)) {
        map.getValue()
            .forEach(tuple -> pending.addAll(List.of(tuple.getKeyNode(), tuple.getValueNode())));
      } else if (node instanceof SequenceNode list && visited.add(node)) {
        pending.addAll(list.getValue());
      }
    }
    return root;
  }

  /** Lists a directory that a node names, as {@link Environment#listFiles} does. */
  List<String> listFiles(String directory, Set<String> extensions, Node referenceNode) {
    try {
      return environment.listFiles(resolvePath(directory), extensions);
    } catch (IOException e) {
      throw MortiseException.invalid(
          getLocation(referenceNode) + ": cannot list " + e.getMessage());
    }
  }

  /** Creates a scalar that is located at the start of another file. */
  ScalarNode createScalar(String text, String location) {
    Mark mark = new Mark(location, 0, 0, 0, new int[0], 0);
    includedFileByMark.put(mark, location);
    return new ScalarNode(Tag.STR, text, mark, mark, DumperOptions.ScalarStyle.PLAIN);
  }

  Location getLocation(Node node) {
    return YamlParser.toLocation(
        includedFileByMark.getOrDefault(node.getStartMark(), name), node.getStartMark());
  }

  void report(Node node, String message) {
    report(getLocation(node), message);
  }

  void report(Location location, String message) {
    problems.add(location, message);
  }

  /** Reports each entry whose key is unknown, with {@code messagePrefix} and a suggestion. */
  void reportUnknownKeys(Collection<Entry> entries, List<String> knownKeys, String messagePrefix) {
    for (Entry entry : entries) {
      if (!knownKeys.contains(entry.key())) {
        report(
            entry.keyNode(),
            "%s '%s'%s"
                .formatted(
                    messagePrefix, entry.key(), Names.formatSuggestion(entry.key(), knownKeys)));
      }
    }
  }

  static boolean isNull(Node node) {
    return node.getTag().equals(Tag.NULL);
  }

  /** Returns a scalar's literal text, so that {@code off} and {@code 007} are not converted. */
  Optional<String> readText(Node node, String label) {
    if (!node.getTag().startsWith(Tag.PREFIX)) {
      report(
          node,
          label + " has a tag, which is not supported; quote the value if it starts with '!'");
    } else if (isNull(node)) {
      report(
          node, label + " has no value" + (isNullWord(node) ? "; quote NULL to make it text" : ""));
    } else if (node instanceof ScalarNode scalar) {
      return Optional.of(scalar.getValue());
    } else {
      report(
          node,
          label
              + " must be a single value, not a "
              + (node instanceof MappingNode
                  ? "map; quote it if it holds ': ' or starts with '{'"
                  : "list"));
    }
    return Optional.empty();
  }

  /** Parses a scalar as an option of {@code type}, without interpolation. */
  <T> Optional<T> readScalar(Node node, String label, Class<T> type) {
    try {
      return readText(node, label)
          .map(ScalarParsers.findParser(type).orElseThrow())
          .map(type::cast);
    } catch (IllegalArgumentException e) {
      report(node, label + ": " + e.getMessage());
      return Optional.empty();
    }
  }

  /** Returns a map's entries in order, with {@code <<} merged in. A null node is an empty map. */
  Map<String, Entry> readEntries(Node node, String label) {
    Map<String, Entry> entries = entriesByNode.get(node);
    if (entries == null) {
      entries = new LinkedHashMap<>();
      // Cached before it is filled, so that a map which merges itself does not recurse forever.
      entriesByNode.put(node, entries);
      if (node instanceof MappingNode map) {
        collectEntries(entries, map, label);
      } else if (!isNull(node)) {
        report(node, label + " must be a map, with lines of the form 'key: value'");
      }
    }
    return new LinkedHashMap<>(entries);
  }

  /** Merged keys take the position of {@code <<}, and the map's own keys override their values. */
  private void collectEntries(Map<String, Entry> entries, MappingNode map, String label) {
    Map<String, Entry> ownEntries = new HashMap<>();
    for (NodeTuple tuple : map.getValue()) {
      Node key = tuple.getKeyNode();
      if (key.getTag().equals(Tag.MERGE)) {
        listItems(tuple.getValueNode())
            .forEach(other -> readEntries(other, label).forEach(entries::putIfAbsent));
      } else if (key instanceof ScalarNode scalar) {
        Entry entry = new Entry(scalar.getValue(), key, tuple.getValueNode());
        Entry first = ownEntries.putIfAbsent(entry.key(), entry);
        if (first == null) {
          entries.put(entry.key(), entry);
        } else {
          report(
              key,
              "duplicate key '%s' in %s; it is first defined on line %d"
                  .formatted(first.key(), label, getLocation(first.keyNode()).line()));
        }
      } else {
        report(key, "a key in " + label + " must be a name");
      }
    }
  }

  /**
   * Returns a list's items. A single value is a list of one, also {@code NULL}, which may be text.
   */
  static List<Node> listItems(Node node) {
    return node instanceof SequenceNode list
        ? list.getValue()
        : isNull(node) && !isNullWord(node) ? List.of() : List.of(node);
  }

  /** In lower case, it is YAML's usual spelling of no value. */
  private static boolean isNullWord(Node node) {
    return node instanceof ScalarNode scalar && scalar.getValue().matches("NULL|Null");
  }
}
