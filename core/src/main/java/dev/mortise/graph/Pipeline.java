package dev.mortise.graph;

import dev.mortise.spi.Input;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.Names;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A pipeline that has passed every check that needs no data.
 *
 * @param origins for each Spark setting, the location where it was set
 * @param stages in topological order
 */
public record Pipeline(
    String name,
    Map<String, String> sparkSettings,
    Map<String, String> origins,
    List<StageSpec> stages,
    RunPolicy policy) {
  public Pipeline(
      String name,
      Map<String, String> sparkSettings,
      Map<String, String> origins,
      List<StageSpec> stages) {
    this(name, sparkSettings, origins, stages, RunPolicy.DEFAULT);
  }

  public Optional<String> findOrigin(String sparkKey) {
    return Optional.ofNullable(origins.get(sparkKey));
  }

  /**
   * Returns the stage for a name, which may have an output suffix.
   *
   * @param referrer the option or argument that supplied the name, for the error message
   * @throws MortiseException if there is no such stage
   */
  public StageSpec getStage(String name, String referrer) {
    String stageName = StageGraph.getStageName(new Input(name));
    return stages.stream()
        .filter(stage -> stage.name().equals(stageName))
        .findFirst()
        .orElseThrow(() ->
            MortiseException.invalid(
                "%s: the pipeline has no stage '%s'%s"
                    .formatted(
                        referrer,
                        stageName,
                        Names.formatSuggestion(
                            stageName, stages.stream().map(StageSpec::name).toList()))));
  }

  /**
   * Returns the pipeline of {@code targets} and their transitive inputs.
   *
   * @param boundaryNames the stages whose own inputs are not followed
   */
  public Pipeline selectUpstream(Collection<StageSpec> targets, Set<String> boundaryNames) {
    Set<String> requiredNames =
        targets.stream().map(StageSpec::name).collect(Collectors.toCollection(HashSet::new));
    for (int index = stages.size() - 1; index >= 0; index--) {
      StageSpec stage = stages.get(index);
      if (requiredNames.contains(stage.name()) && !boundaryNames.contains(stage.name())) {
        stage.inputs().forEach(input -> requiredNames.add(StageGraph.getStageName(input)));
      }
    }
    return new Pipeline(
        name,
        sparkSettings,
        origins,
        stages.stream().filter(stage -> requiredNames.contains(stage.name())).toList(),
        policy);
  }

  public boolean hasParameter(String parameter) {
    return stages.stream().anyMatch(stage -> stage.scope().parameters().containsKey(parameter));
  }

  public List<StageSpec> listSinks() {
    return stages.stream().filter(stage -> stage.definition().isSink()).toList();
  }

  /** Returns the incremental stages among {@code stage} and its transitive inputs. */
  public List<StageSpec> listIncrementalUpstream(StageSpec stage) {
    return selectUpstream(List.of(stage), Set.of()).stages.stream()
        .filter(StageSpec::isIncremental)
        .toList();
  }

  /**
   * Returns the pipeline with only the named sinks. A stage that is upstream of no sink, such as a
   * check, is kept unless it depends on an incremental stage that is removed.
   *
   * @throws MortiseException if a name is not a sink, or the selection would lose rows
   */
  public Pipeline selectSinks(List<String> names) {
    List<StageSpec> selectedSinks = names.stream().map(sink -> getStage(sink, "--only")).toList();
    for (StageSpec stage : selectedSinks) {
      if (!stage.definition().isSink()) {
        throw MortiseException.invalid("--only: " + stage.getLabel() + " is not a sink");
      }
    }
    Pipeline selection = selectUpstream(selectedSinks, Set.of());
    requireAllSinksOfIncrementalStages(selection);
    requireSinksOfAdditionalOutputs(selection);
    List<StageSpec> upstreamOfSinks = selectUpstream(listSinks(), Set.of()).stages;
    List<StageSpec> targets = new ArrayList<>(selectedSinks);
    stages.stream()
        .filter(stage ->
            !upstreamOfSinks.contains(stage)
                && selection.stages.containsAll(listIncrementalUpstream(stage)))
        .forEach(targets::add);
    return selectUpstream(targets, Set.of());
  }

  private void requireAllSinksOfIncrementalStages(Pipeline selection) {
    for (StageSpec sink : listSinks()) {
      if (selection.stages.contains(sink)) {
        continue;
      }
      for (StageSpec incremental : listIncrementalUpstream(sink)) {
        if (selection.stages.contains(incremental)) {
          throw MortiseException.invalid(
              "--only: incremental stage '%s' would advance its state without writing to sink '%s'; include both sinks"
                  .formatted(incremental.name(), sink.name()));
        }
      }
    }
  }

  private void requireSinksOfAdditionalOutputs(Pipeline selection) {
    for (StageSpec stage : selection.stages) {
      for (String outputName : stage.definition().outputs()) {
        Input output = new Input(stage.name() + "." + outputName);
        if (reachesSink(output) && !selection.reachesSink(output)) {
          throw MortiseException.invalid(
              "--only: the rows of '%s' would be lost; include its sink".formatted(output));
        }
      }
    }
  }

  /** Returns whether a sink, or a stage upstream of one, reads {@code output}. */
  public boolean reachesSink(Input output) {
    return selectUpstream(listSinks(), Set.of()).stages.stream()
        .anyMatch(stage -> stage.inputs().contains(output));
  }
}
