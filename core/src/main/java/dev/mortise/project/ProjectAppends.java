package dev.mortise.project;

import dev.mortise.graph.OptionValue;
import dev.mortise.graph.Pipeline;
import dev.mortise.graph.StageSpec;
import dev.mortise.run.RepeatedAppends;
import dev.mortise.spi.MortiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Applies {@link RepeatedAppends} to all selected pipelines, before the first changes what the
 * others read.
 */
public final class ProjectAppends {
  private final Project project;
  private final List<Pipeline> selection;

  public ProjectAppends(Project project, Set<String> selectedNames) {
    this.project = project;
    this.selection =
        project.listMembers().stream()
            .filter(member -> selectedNames.contains(member.getName()))
            .map(Project.Member::pipeline)
            .toList();
  }

  public void rejectFullRefresh() {
    selection.forEach(RepeatedAppends::rejectFullRefresh);
  }

  /**
   * Rejects an append in a pipeline that is the same in {@code nextDay}, unless it follows one that
   * differs.
   */
  public void rejectBackfill(Project nextDay) {
    Set<String> dailyNames = new HashSet<>();
    for (Pipeline pipeline : selection) {
      List<Object> definition = describeDefinition(pipeline);
      if (nextDay.listMembers().stream()
              .noneMatch(member -> describeDefinition(member.pipeline()).equals(definition))
          || !Collections.disjoint(dailyNames, project.listUpstream(pipeline.name()))) {
        dailyNames.add(pipeline.name());
        continue;
      }
      RepeatedAppends.findRepeatingSink(pipeline)
          .ifPresent(sink -> {
            throw MortiseException.invalid(
                "--backfill: the pipeline '%s' does not depend on the day, so %s would append every row again for each; leave it out with --select"
                    .formatted(pipeline.name(), sink.getLabel()));
          });
    }
  }

  /** Placeholders are resolved in the options, while SQL takes its parameters from the scope. */
  private static List<Object> describeDefinition(Pipeline pipeline) {
    List<Object> parts = new ArrayList<>(List.of(pipeline.name(), pipeline.sparkSettings()));
    for (StageSpec stage : pipeline.stages()) {
      String options = OptionValue.format(stage.options());
      parts.add(options);
      new TreeMap<>(stage.scope().parameters())
          .entrySet().stream()
              .filter(parameter ->
                  Pattern.compile("(?<!:):`?" + Pattern.quote(parameter.getKey()) + "(?!\\w)")
                      .matcher(options)
                      .find())
              .forEach(parts::add);
    }
    return parts;
  }
}
