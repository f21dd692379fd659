package dev.mortise.graph;

import dev.mortise.spi.MortiseException;
import dev.mortise.spi.Plugin;
import java.util.Collections;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** The stage types that a pipeline may use. */
public final class StageCatalog {
  private final SortedMap<String, StageDefinition> definitionsByName = new TreeMap<>();

  public StageCatalog(Iterable<? extends Plugin> plugins) {
    for (Plugin plugin : plugins) {
      plugin.stages().stream().map(StageDefinition::of).forEach(this::register);
    }
  }

  private void register(StageDefinition definition) {
    StageDefinition existing = definitionsByName.putIfAbsent(definition.name(), definition);
    if (existing != null && !existing.equals(definition)) {
      throw MortiseException.invalid(
          "stage type '%s' is defined by both %s and %s"
              .formatted(
                  definition.name(),
                  existing.stageClass().getName(),
                  definition.stageClass().getName()));
    }
  }

  public Optional<StageDefinition> find(String name) {
    return Optional.ofNullable(definitionsByName.get(name));
  }

  public Set<String> getNames() {
    return Collections.unmodifiableSet(definitionsByName.keySet());
  }
}
