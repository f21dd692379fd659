package dev.mortise.yaml;

import dev.mortise.graph.Pipeline;
import dev.mortise.graph.StageCatalog;
import java.util.Map;
import java.util.Optional;

/**
 * A pipeline file and its command-line arguments.
 *
 * @param name the path for messages and for {@link Environment#open}
 * @param directory the value of {@code pipeline.dir}
 * @param parameters from {@code -p}
 * @param sparkSettings from {@code --conf}, which override the file's
 */
public record PipelineFile(
    String name,
    String directory,
    Map<String, String> parameters,
    Map<String, String> sparkSettings,
    Optional<String> profile) {
  /**
   * Reads the file, and those that it includes.
   *
   * @throws MortiseException with every error that is detectable without reading data
   */
  public Pipeline load(Environment environment, StageCatalog catalog) {
    return new PipelineLoader(this, environment, catalog).load();
  }
}
