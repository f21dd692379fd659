package dev.mortise.graph;

import dev.mortise.spi.Input;
import dev.mortise.spi.Names;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Validates the references between stages, and sorts the stages topologically. */
public final class StageGraph {
  /** A reference from one stage to an output of another. */
  public record Edge(Input input, Location location) {
    String getTargetName() {
      return getStageName(input);
    }
  }

  private record Node(String name, Optional<StageDefinition> definition, List<Edge> edges) {
    String getLabel() {
      return definition.map(StageDefinition::name).orElse("stage") + " '" + name + "'";
    }
  }

  private final Map<String, Node> nodes = new LinkedHashMap<>();

  /** Returns the stage name of an input, without any output suffix. */
  public static String getStageName(Input input) {
    return input.name().split("\\.", 2)[0];
  }

  /** Adds a stage; one of an unknown type has no definition, and can still be referred to. */
  public void add(String name, Optional<StageDefinition> definition, List<Edge> edges) {
    nodes.put(name, new Node(name, definition, edges));
  }

  /** Returns the stage names, each after its inputs, and otherwise in insertion order. */
  public List<String> sortTopologically(ValidationErrors errors) {
    Set<String> sortedNames = new LinkedHashSet<>();
    nodes.values().forEach(node -> visit(node, new ArrayList<>(), sortedNames, errors));
    return List.copyOf(sortedNames);
  }

  private void visit(
      Node node, List<String> path, Set<String> sortedNames, ValidationErrors errors) {
    if (sortedNames.contains(node.name())) {
      return;
    }
    path.add(node.name());
    for (Edge edge : node.edges()) {
      Node target = nodes.get(edge.getTargetName());
      if (target == null) {
        List<String> otherNames =
            nodes.keySet().stream().filter(name -> !name.equals(node.name())).toList();
        errors.add(
            edge.location(),
            "%s reads unknown stage '%s'%s"
                .formatted(
                    node.getLabel(),
                    edge.getTargetName(),
                    Names.formatSuggestion(edge.getTargetName(), otherNames)));
      } else if (path.contains(target.name())) {
        List<String> cycle = path.subList(path.indexOf(target.name()), path.size());
        errors.add(
            edge.location(),
            "stages form a cycle: " + String.join(" -> ", cycle) + " -> " + target.name());
      } else {
        target.definition().ifPresent(type -> validateOutput(node, edge, target, type, errors));
        visit(target, path, sortedNames, errors);
      }
    }
    path.remove(path.size() - 1);
    sortedNames.add(node.name());
  }

  private static void validateOutput(
      Node reader, Edge edge, Node target, StageDefinition type, ValidationErrors errors) {
    String name = edge.input().name();
    List<String> outputs =
        type.outputs().stream().map(output -> target.name() + "." + output).toList();
    if (type.isSink()) {
      errors.add(
          edge.location(),
          "%s reads %s, which is a sink and has no output"
              .formatted(reader.getLabel(), target.getLabel()));
    } else if (!name.equals(target.name()) && !outputs.contains(name)) {
      errors.add(
          edge.location(),
          "%s has no output '%s'%s"
              .formatted(target.getLabel(), name, Names.formatSuggestion(name, outputs)));
    }
  }
}
