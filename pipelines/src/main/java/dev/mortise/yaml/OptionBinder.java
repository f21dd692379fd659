package dev.mortise.yaml;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.mortise.graph.Location;
import dev.mortise.graph.OptionSpec;
import dev.mortise.graph.SecretDetector;
import dev.mortise.graph.StageSpec;
import dev.mortise.spi.ColumnPairs;
import dev.mortise.spi.Data;
import dev.mortise.spi.DatabaseSql;
import dev.mortise.spi.Inline;
import dev.mortise.spi.Input;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.Names;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SqlExpression;
import dev.mortise.spi.SqlFile;
import dev.mortise.spi.SqlQuery;
import java.lang.reflect.Constructor;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.reflect.TypeUtils;
import org.yaml.snakeyaml.DumperOptions;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * Binds one stage's YAML to its options record. It continues after an error, so that all errors are
 * reported. An empty result means that an error has been reported.
 */
final class OptionBinder {
  private final YamlFile file;
  private final Parameters parameters;
  private final String owner;
  private final StageInputs inputs;
  private final SqlBinder sqlBinder;
  private final List<StageSpec.DeclaredOption> writtenOptions = new ArrayList<>();

  /** {@code owner} names the stage in error messages. */
  OptionBinder(YamlFile file, Namespace namespace, String owner) {
    this.file = file;
    this.parameters = namespace.parameters();
    this.owner = owner;
    this.inputs = new StageInputs(namespace);
    this.sqlBinder = new SqlBinder(file, parameters, inputs);
  }

  StageInputs getInputs() {
    return inputs;
  }

  List<StageSpec.DeclaredOption> getWrittenOptions() {
    return writtenOptions;
  }

  /** Binds the options in {@code layers}; an earlier layer overrides a later one. */
  Optional<Record> bind(
      Class<? extends Record> type, List<Map<String, YamlFile.Entry>> layers, Node ownerNode) {
    return bindRecord(type, layers, "", ownerNode).map(Record.class::cast);
  }

  void reportUnknownOptions(Class<?> type, Map<String, YamlFile.Entry> entries, String prefix) {
    List<String> knownKeys = listOptionNames(type);
    for (YamlFile.Entry entry : entries.values()) {
      if (!knownKeys.contains(entry.key())) {
        file.report(
            entry.keyNode(),
            "%s has no option '%s'%s"
                .formatted(
                    owner, prefix + entry.key(), Names.formatSuggestion(entry.key(), knownKeys)));
      }
    }
  }

  private static List<String> listOptionNames(Class<?> type) {
    return OptionSpec.listForRecord(type).stream().map(OptionSpec::name).toList();
  }

  private Optional<Object> bindRecord(
      Class<?> type, List<Map<String, YamlFile.Entry>> layers, String prefix, Node ownerNode) {
    reportUnknownOptions(type, layers.isEmpty() ? Map.of() : layers.get(0), prefix);
    return bindComponents(type, layers, prefix, ownerNode);
  }

  private Optional<Object> bindComponents(
      Class<?> type, List<Map<String, YamlFile.Entry>> layers, String prefix, Node ownerNode) {
    Set<String> presentKeys =
        layers.stream().flatMap(layer -> layer.keySet().stream()).collect(toSet());
    RecordComponent[] components = type.getRecordComponents();
    List<String> knownKeys = listOptionNames(type);
    // A misspelled option is not also reported as missing.
    Set<String> misspelledKeys =
        presentKeys.stream()
            .filter(key -> !knownKeys.contains(key))
            .flatMap(key -> Names.findClosest(key, knownKeys).stream())
            .collect(toSet());
    List<Object> arguments = new ArrayList<>();
    for (RecordComponent component : components) {
      String name = Names.toKebabCase(component.getName());
      List<Node> nodes =
          layers.stream()
              .filter(layer -> layer.containsKey(name))
              .map(layer -> requireNonNull(layer.get(name)).value())
              .toList();
      if (component.isAnnotationPresent(Inline.class)) {
        bindComponents(component.getType(), layers, prefix, ownerNode).ifPresent(arguments::add);
      } else if (!nodes.isEmpty()) {
        bindValue(component.getGenericType(), nodes, prefix + name).ifPresent(arguments::add);
      } else if (!misspelledKeys.contains(name)) {
        bindDefault(component, prefix + name, ownerNode).ifPresent(arguments::add);
      }
    }
    return arguments.size() == components.length
        ? constructRecord(type, arguments, prefix, ownerNode)
        : Optional.empty();
  }

  private Optional<Object> bindDefault(RecordComponent component, String path, Node ownerNode) {
    Class<?> type = component.getType();
    Option option = component.getAnnotation(Option.class);
    if (option != null && !option.orElse().isEmpty()) {
      int writtenCount = writtenOptions.size();
      Optional<Object> value =
          bindValue(
              component.getGenericType(),
              List.of(
                  new ScalarNode(
                      Tag.STR,
                      option.orElse(),
                      ownerNode.getStartMark(),
                      ownerNode.getEndMark(),
                      DumperOptions.ScalarStyle.PLAIN)),
              path);
      writtenOptions.subList(writtenCount, writtenOptions.size()).clear();
      return value;
    }
    Object empty =
        Map.of(Optional.class, Optional.empty(), List.class, List.of(), Map.class, Map.of())
            .get(type);
    if (empty != null) {
      return Optional.of(empty);
    }
    if (OptionSpec.isOptionsRecord(type)) {
      return bindRecord(type, List.of(), path + ".", ownerNode);
    }
    file.report(ownerNode, "%s needs the option '%s'".formatted(owner, path));
    return Optional.empty();
  }

  private Optional<Object> constructRecord(
      Class<?> type, List<Object> arguments, String prefix, Node ownerNode) {
    try {
      Constructor<?> constructor =
          type.getDeclaredConstructor(
              Stream.of(type.getRecordComponents())
                  .map(RecordComponent::getType)
                  .toArray(Class<?>[]::new));
      constructor.setAccessible(true);
      return Optional.of(constructor.newInstance(arguments.toArray()));
    } catch (ReflectiveOperationException e) {
      Throwable cause = requireNonNullElse(e.getCause(), e);
      List<OptionException> errors =
          cause instanceof OptionException error
              ? error.listErrors()
              : List.of(new OptionException("", String.valueOf(cause.getMessage())));
      for (OptionException error : errors) {
        Location location =
            writtenOptions.stream()
                .filter(option -> option.path().equals(prefix + error.option()))
                .findFirst()
                .map(StageSpec.DeclaredOption::location)
                .orElse(file.getLocation(ownerNode));
        file.report(location, owner + ": " + error.getMessage());
      }
      return Optional.empty();
    }
  }

  /** Binds the first of {@code nodes}. Only a nested record merges in the others. */
  private Optional<Object> bindValue(Type type, List<Node> nodes, String path) {
    Node node = nodes.get(0);
    Class<?> rawType = TypeUtils.getRawType(type, null);
    String label = "'%s' of %s".formatted(path, owner);
    if (rawType == Optional.class) {
      return bindValue(OptionSpec.getTypeArgument(type, 0), nodes, path).map(Optional::of);
    }
    writtenOptions.add(
        new StageSpec.DeclaredOption(
            path,
            node instanceof ScalarNode scalar ? scalar.getValue() : "",
            file.getLocation(node)));
    if (rawType == List.class) {
      return bindAll(
              YamlFile.listItems(node),
              item -> bindValue(OptionSpec.getTypeArgument(type, 0), List.of(item), path))
          .map(Object.class::cast);
    }
    if (rawType == Map.class) {
      Map<String, YamlFile.Entry> entries = file.readEntries(node, label);
      Map<String, Object> map = new LinkedHashMap<>();
      entries.forEach((key, entry) ->
          bindValue(OptionSpec.getTypeArgument(type, 1), List.of(entry.value()), path + "." + key)
              .ifPresent(value -> map.put(key, value)));
      return Optional.<Object>of(Collections.unmodifiableMap(map))
          .filter(_ -> map.size() == entries.size());
    }
    if (rawType == Data.class) {
      return Optional.of(new Data(new DataReader(file, parameters, label).read(node, 0)));
    }
    if (rawType == SqlFile.class) {
      return sqlBinder.bindFile(node, label);
    }
    if (rawType == ColumnPairs.class) {
      return bindAll(YamlFile.listItems(node), item -> bindColumnPairs(item, label))
          .map(lists -> new ColumnPairs(lists.stream().flatMap(List::stream).toList()));
    }
    if (rawType == SqlQuery.class
        || rawType == SqlExpression.class
        || rawType == DatabaseSql.class) {
      return file.readText(node, label).flatMap(text -> sqlBinder.bind(rawType, text, node, label));
    }
    if (OptionSpec.isOptionsRecord(rawType)
        && node instanceof SequenceNode
        && rawType.getRecordComponents()[0].getType() == List.class) {
      // A bare list is shorthand for the first option, if that has a list type.
      String firstOption = listOptionNames(rawType).get(0);
      return bindRecord(
          rawType,
          List.of(Map.of(firstOption, new YamlFile.Entry(firstOption, node, node))),
          path + ".",
          node);
    }
    if (OptionSpec.isOptionsRecord(rawType)) {
      List<Map<String, YamlFile.Entry>> layers =
          nodes.stream().map(layer -> file.readEntries(layer, label)).toList();
      layers.forEach(layer -> reportUnknownOptions(rawType, layer, path + "."));
      return bindRecord(rawType, layers, path + ".", node);
    }
    Function<String, Object> parser =
        ScalarParsers.findParser(rawType)
            .orElseThrow(() ->
                MortiseException.invalid(
                    "%s has the unsupported option type %s".formatted(label, rawType.getName())));

    return parameters
        .interpolate(node, label, SecretDetector.isSecretOption(path, rawType))
        .map(text -> rawType == Input.class ? inputs.resolveStage(text) : text)
        .flatMap(text -> parseScalar(parser, text, node, label));
  }

  private Optional<Object> parseScalar(
      Function<String, Object> parser, String text, Node node, String label) {
    try {
      Object value = parser.apply(text);
      if (value instanceof Input input) {
        inputs.addEdge(input, file.getLocation(node));
      }
      return Optional.of(value);
    } catch (IllegalArgumentException e) {
      file.report(node, label + ": " + e.getMessage());
      return Optional.empty();
    }
  }

  private Optional<List<ColumnPairs.Pair>> bindColumnPairs(Node item, String label) {
    if (item instanceof MappingNode) {
      return bindAll(
          file.readEntries(item, label).values(),
          entry ->
              parameters
                  .interpolate(entry.value(), label)
                  .map(right -> new ColumnPairs.Pair(entry.key(), right)));
    }
    return parameters
        .interpolate(item, label)
        .map(name -> List.of(new ColumnPairs.Pair(name, name)));
  }

  private static <A, B> Optional<List<B>> bindAll(
      Collection<A> items, Function<A, Optional<B>> bind) {
    List<B> bound = items.stream().flatMap(item -> bind.apply(item).stream()).toList();
    return bound.size() == items.size() ? Optional.of(bound) : Optional.empty();
  }
}
