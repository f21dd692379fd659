package dev.mortise.graph;

import dev.mortise.spi.Incremental;
import dev.mortise.spi.Input;
import java.util.List;
import java.util.function.Predicate;

/**
 * One stage of a pipeline, with its options bound.
 *
 * @param inputs the stages that it reads, through options or by name in SQL
 * @param declaredOptions each option that the file sets explicitly, to locate later errors
 */
public record StageSpec(
    String name,
    StageDefinition definition,
    Record options,
    List<Input> inputs,
    Location location,
    List<DeclaredOption> declaredOptions,
    SqlScope scope) {

  /**
   * An option as it appears in the file.
   *
   * @param path such as {@code skew.factor}; the items of a list share its path
   * @param text a scalar's text, or empty for a list or a map
   */
  public record DeclaredOption(String path, String text, Location location) {}

  /** Returns the type and the name for messages, such as {@code join 'matched'}. */
  public String getLabel() {
    return definition.name() + " '" + name + "'";
  }

  public boolean isIncremental() {
    return options instanceof Incremental incremental && incremental.isIncremental();
  }

  /** Returns the location of the first matching option, or else that of the stage. */
  public Location findLocation(Predicate<DeclaredOption> filter) {
    return declaredOptions.stream()
        .filter(filter)
        .findFirst()
        .map(DeclaredOption::location)
        .orElse(location);
  }
}
