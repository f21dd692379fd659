package dev.mortise.graph;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import dev.mortise.spi.MortiseException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Collects a pipeline's validation errors, so that all are reported together. */
public final class ValidationErrors {
  private record ValidationError(Location location, String message) {}

  private final Set<ValidationError> fileErrors = new LinkedHashSet<>();
  private final List<String> commandLineErrors = new ArrayList<>();

  public void add(Location location, String message) {
    fileErrors.add(new ValidationError(location, message));
  }

  public void addFromCommandLine(String message) {
    commandLineErrors.add(message);
  }

  /**
   * Throws one exception with a line for each error: those of the command line, then the others in
   * file order.
   */
  public void throwIfAny() {
    Stream<String> fileMessages =
        fileErrors.stream()
            .sorted(
                comparing(
                    ValidationError::location,
                    comparing(Location::file)
                        .thenComparingInt(Location::line)
                        .thenComparingInt(Location::column)))
            .map(error -> error.location() + ": " + error.message());
    String message = Stream.concat(commandLineErrors.stream(), fileMessages).collect(joining("\n"));
    if (!message.isEmpty()) {
      throw MortiseException.invalid(message);
    }
  }
}
