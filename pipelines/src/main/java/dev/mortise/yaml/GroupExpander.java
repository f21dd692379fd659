package dev.mortise.yaml;

import dev.mortise.yaml.YamlFile.Entry;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Replaces each use of a group with the group's stages. */
final class GroupExpander {
  private static final List<String> GROUP_SECTIONS =
      List.of("inputs", "params", "stages", "output");

  /** Receives a stage of a group, under its pipeline-wide name. */
  interface StageConsumer {
    void accept(String name, Entry stage, Namespace namespace);
  }

  private final YamlFile file;
  private final Namespace rootNamespace;
  private final Deque<String> expansionStack = new ArrayDeque<>();

  GroupExpander(YamlFile file, Namespace rootNamespace) {
    this.file = file;
    this.rootNamespace = rootNamespace;
  }

  /**
   * Names the group's output stage {@code name}, and prefixes its other stages with {@code name}.
   * Returns false after reporting an error.
   */
  boolean expand(
      String name,
      Entry use,
      Entry group,
      Map<String, Entry> arguments,
      Namespace outer,
      StageConsumer consumer) {
    String label = "group '" + group.key() + "'";
    if (expansionStack.contains(group.key())) {
      file.report(use.keyNode(), label + " uses itself");
      return false;
    }
    Map<String, Entry> sections = file.readEntries(group.value(), label);
    file.reportUnknownKeys(sections.values(), GROUP_SECTIONS, label + " has no section");
    Function<String, Map<String, Entry>> readSection =
        key ->
            Optional.ofNullable(sections.get(key))
                .map(entry -> file.readEntries(entry.value(), "'" + key + "' of " + label))
                .orElse(Map.of());
    Map<String, Entry> groupStages = readSection.apply("stages");
    Optional<String> output =
        Optional.ofNullable(sections.get("output"))
            .flatMap(entry -> file.readText(entry.value(), "'output' of " + label))
            .or(() -> groupStages.keySet().stream().reduce((first, later) -> later));
    if (output.filter(groupStages::containsKey).isEmpty()) {
      file.report(group.keyNode(), label + " needs 'stages', and its 'output' must be one of them");
      return false;
    }
    List<String> inputs =
        Optional.ofNullable(sections.get("inputs")).stream()
            .flatMap(entry -> YamlFile.listItems(entry.value()).stream())
            .flatMap(item -> file.readText(item, "'inputs' of " + label).stream())
            .toList();
    Namespace namespace =
        new Namespace(new LinkedHashMap<>(), new Parameters(rootNamespace.parameters()));
    groupStages
        .keySet()
        .forEach(localName ->
            namespace
                .stages()
                .put(localName, localName.equals(output.get()) ? name : name + "-" + localName));
    String owner = group.key() + " '" + name + "'";
    if (!bindArguments(
        owner, use, inputs, readSection.apply("params"), arguments, outer, namespace)) {
      return false;
    }
    rootNamespace.stages().forEach(namespace.stages()::putIfAbsent);
    expansionStack.push(group.key());
    groupStages.forEach(
        (localName, stage) -> consumer.accept(namespace.resolveStage(localName), stage, namespace));
    expansionStack.pop();
    return true;
  }

  private boolean bindArguments(
      String owner,
      Entry use,
      List<String> inputs,
      Map<String, Entry> params,
      Map<String, Entry> arguments,
      Namespace outer,
      Namespace namespace) {
    List<String> optionNames = Stream.concat(inputs.stream(), params.keySet().stream()).toList();
    file.reportUnknownKeys(arguments.values(), optionNames, owner + " has no option");
    boolean isComplete = true;
    for (String option : optionNames) {
      Optional<Parameters.Argument> value =
          Optional.ofNullable(arguments.get(option))
              .map(argument ->
                  outer
                      .parameters()
                      .readArgument(argument.value(), "'%s' of %s".formatted(option, owner)));
      Entry declaration = params.get(option);
      if (declaration == null) {
        value
            .flatMap(Parameters.Argument::text)
            .ifPresent(stage -> namespace.stages().put(option, outer.resolveStage(stage)));
      }
      if (declaration == null
          ? value.isEmpty()
          : !namespace.parameters().declare(declaration, value)) {
        file.report(use.keyNode(), "%s needs the option '%s'".formatted(owner, option));
        isComplete = false;
      }
    }
    return isComplete;
  }
}
