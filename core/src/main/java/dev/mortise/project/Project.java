package dev.mortise.project;

import static java.util.Objects.requireNonNull;

import dev.mortise.graph.Location;
import dev.mortise.graph.OptionValue;
import dev.mortise.graph.Pipeline;
import dev.mortise.graph.StageSpec;
import dev.mortise.graph.ValidationErrors;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.Names;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.apache.commons.lang3.StringUtils;

/** Pipelines, each after those whose outputs it reads. */
public final class Project {
  private final Map<String, Member> members = new TreeMap<>();
  private final List<Dependency> dependencies = new ArrayList<>();
  private final SequencedSet<String> order = new LinkedHashSet<>();

  /** A pipeline and its file. */
  public record Member(String file, Pipeline pipeline) {
    public String getName() {
      return pipeline.name();
    }
  }

  /** A source that reads what a sink of another pipeline writes. */
  public record Flow(String producer, StageSpec sink, StageSpec source) {}

  /**
   * {@code later} runs after {@code earlier}.
   *
   * @param needsOutput false if {@code earlier} only reads the rows that {@code later} replaces
   */
  private record Dependency(
      String earlier, String later, Location location, boolean needsOutput, Optional<Flow> flow) {}

  /**
   * Orders the pipelines.
   *
   * @param qualifyPath returns one form for all the names of a path
   * @throws MortiseException if two have one name, or they form a cycle
   */
  public Project(List<Member> pipelines, UnaryOperator<String> qualifyPath) {
    for (Member member : pipelines) {
      Member other = members.putIfAbsent(member.getName(), member);
      if (other != null) {
        throw MortiseException.invalid(
            "%s and %s are both named '%s'; set another 'name' in one"
                .formatted(other.file(), member.file(), member.getName()));
      }
    }
    ValidationErrors errors = new ValidationErrors();
    Map<String, List<Resource.Use>> uses = new TreeMap<>();
    members.forEach((name, member) ->
        uses.put(
            name,
            member.pipeline().stages().stream()
                .flatMap(stage -> Resource.listUses(stage, qualifyPath).stream())
                .toList()));
    uses.keySet().forEach(name -> addFlows(name, uses));
    members.values().forEach(member -> addDeclaredDependencies(member, errors));
    members.keySet().forEach(name -> visit(name, new ArrayList<>(), errors));
    errors.throwIfAny();
  }

  private Project(Member member) {
    members.put(member.getName(), member);
    order.add(member.getName());
  }

  /** Returns a pipeline that runs alone, whose {@code after} has no effect. */
  public static Project of(Member member) {
    return new Project(member);
  }

  private void addFlows(String reader, Map<String, List<Resource.Use>> uses) {
    for (Resource.Use read : requireNonNull(uses.get(reader))) {
      Map<String, List<Resource.Use>> writes = new TreeMap<>();
      uses.forEach((name, others) ->
          writes.put(
              name,
              others.stream()
                  .filter(use ->
                      use.stage().definition().isSink() && read.resource().reads(use.resource()))
                  .toList()));
      if (read.stage().definition().isSink()) {
        continue;
      }
      // A pipeline that maintains a target reads its earlier rows there, so two such have no order.
      if (!requireNonNull(writes.get(reader)).isEmpty()) {
        writes
            .keySet()
            .removeIf(writer ->
                requireNonNull(uses.get(writer)).stream()
                    .anyMatch(use ->
                        !use.stage().definition().isSink()
                            && use.resource().reads(read.resource())));
        writes.remove(reader);
      }
      boolean readsPrevious = OptionValue.isEnabled(read.stage(), "read-previous");
      writes.forEach((writer, sinks) ->
          sinks.forEach(write ->
              dependencies.add(
                  readsPrevious
                      ? new Dependency(reader, writer, read.location(), false, Optional.empty())
                      : new Dependency(
                          writer,
                          reader,
                          read.location(),
                          true,
                          Optional.of(new Flow(writer, write.stage(), read.stage()))))));
    }
  }

  private void addDeclaredDependencies(Member member, ValidationErrors errors) {
    member
        .pipeline()
        .policy()
        .upstreamPipelines()
        .forEach((name, location) -> {
          if (members.containsKey(name)) {
            dependencies.add(
                new Dependency(name, member.getName(), location, true, Optional.empty()));
          } else {
            errors.add(location, "'after': " + describeUnknown(name));
          }
        });
  }

  private String describeUnknown(String name) {
    return "the project has no pipeline '%s'%s"
        .formatted(name, Names.formatSuggestion(name, members.keySet()));
  }

  private void visit(String name, List<String> path, ValidationErrors errors) {
    if (order.contains(name)) {
      return;
    }
    path.add(name);
    for (Dependency dependency :
        dependencies.stream().filter(edge -> edge.later().equals(name)).toList()) {
      if (path.contains(dependency.earlier())) {
        errors.add(
            dependency.location(),
            "pipelines form a cycle: %s -> %s; to read the rows of the last run, set read-previous: true"
                .formatted(
                    dependency.earlier(),
                    String.join(
                        " -> ",
                        path.subList(path.indexOf(dependency.earlier()), path.size()).reversed())));
      } else {
        visit(dependency.earlier(), path, errors);
      }
    }
    path.removeLast();
    order.add(name);
  }

  /** Returns the pipelines in the order in which they run. */
  public List<Member> listMembers() {
    return order.stream().map(name -> requireNonNull(members.get(name))).toList();
  }

  /** Returns the pipelines whose outputs a pipeline needs directly. */
  public List<String> listUpstream(String name) {
    return dependencies.stream()
        .filter(edge -> edge.needsOutput() && edge.later().equals(name))
        .map(Dependency::earlier)
        .distinct()
        .toList();
  }

  /** Returns the pipelines that read the rows which a pipeline replaces. */
  public List<String> listPreviousReaders(String name) {
    return dependencies.stream()
        .filter(edge -> !edge.needsOutput() && edge.later().equals(name))
        .map(Dependency::earlier)
        .toList();
  }

  public List<Flow> listFlowsInto(String name) {
    return dependencies.stream()
        .filter(edge -> edge.later().equals(name))
        .flatMap(edge -> edge.flow().stream())
        .toList();
  }

  /**
   * Returns the names that any selector matches, or all if there is none. A selector is a name,
   * with {@code +} before it for its upstream and after it for its downstream.
   */
  public Set<String> select(List<String> selectors) {
    Set<String> selected = new HashSet<>(selectors.isEmpty() ? order : Set.of());
    for (String selector : selectors) {
      String name = members.containsKey(selector) ? selector : StringUtils.strip(selector, "+");
      if (!members.containsKey(name)) {
        throw MortiseException.invalid("--select: " + describeUnknown(name));
      }
      Set<String> upstream = new HashSet<>(Set.of(name));
      Set<String> downstream = new HashSet<>(Set.of(name));
      if (!name.equals(selector) && selector.startsWith("+")) {
        order
            .reversed()
            .forEach(other ->
                upstream.addAll(upstream.contains(other) ? listUpstream(other) : List.of()));
      }
      if (!name.equals(selector) && selector.endsWith("+")) {
        order.forEach(other ->
            downstream.addAll(
                Collections.disjoint(downstream, listUpstream(other)) ? Set.of() : Set.of(other)));
      }
      selected.addAll(upstream);
      selected.addAll(downstream);
    }
    return selected;
  }
}
