package dev.mortise.cli;

import dev.mortise.launch.Application;
import dev.mortise.project.Project;
import dev.mortise.report.ProjectReport;
import dev.mortise.report.ProjectReport.PipelineOutcome;
import dev.mortise.report.ProjectReport.Status;
import dev.mortise.report.RunReport;
import dev.mortise.run.RunResult;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * Runs the selected pipelines of a project in order. A failure blocks what is downstream of it, and
 * what would replace the rows that it reads as previous.
 */
final class ProjectExecutor {
  /** Runs one pipeline, and writes its reports. */
  interface Step {
    RunResult run(Project.Member member, Optional<Path> reportDirectory);
  }

  private final Project project;
  private final Step step;
  private final ReportWriter reports;
  private final PrintWriter out;
  private final List<RunResult> results = new ArrayList<>();
  private final List<PipelineOutcome> outcomes = new ArrayList<>();

  /** The pipelines that failed, and everything downstream of them, selected or not. */
  private final Set<String> staleNames = new HashSet<>();

  ProjectExecutor(Project project, Step step, ReportWriter reports, PrintWriter out) {
    this.project = project;
    this.step = step;
    this.reports = reports;
    this.out = out;
  }

  List<RunResult> execute(
      Application selection, Optional<Path> reportDirectory, @Nullable String runId) {
    long start = System.nanoTime();
    Function<RunReport.Status, ProjectReport> createReport =
        status ->
            new ProjectReport(
                RunReport.VERSION,
                selection.name(),
                runId,
                status,
                Duration.ofNanos(System.nanoTime() - start).toMillis() / 1000.0,
                List.copyOf(outcomes));
    for (Project.Member member : project.listMembers()) {
      reports.writeProject(reportDirectory, createReport.apply(RunReport.Status.RUNNING));
      outcomes.add(
          runMember(
              member,
              selection.pipelines().stream()
                  .anyMatch(pipeline -> pipeline.name().equals(member.getName())),
              reportDirectory));
    }
    ProjectReport report =
        createReport.apply(
            staleNames.isEmpty() ? RunReport.Status.SUCCEEDED : RunReport.Status.FAILED);
    reports.writeProject(reportDirectory, report);
    out.append(RunSummary.of(report)).flush();
    return results;
  }

  private PipelineOutcome runMember(
      Project.Member member, boolean isSelected, Optional<Path> reportDirectory) {
    String name = member.getName();
    List<String> upstream = project.listUpstream(name);
    boolean isBlocked =
        !Collections.disjoint(staleNames, upstream)
            || (isSelected
                && project.listPreviousReaders(name).stream().anyMatch(this::isUnfinished));
    if (isBlocked) {
      staleNames.add(name);
    }
    if (isBlocked || !isSelected) {
      return new PipelineOutcome(
          name,
          member.file(),
          upstream,
          isSelected ? Status.BLOCKED : Status.UNSELECTED,
          0,
          null,
          null);
    }
    String subdirectory = toDirectoryName(name);
    RunResult result =
        step.run(member, reportDirectory.map(parent -> new Path(parent, subdirectory)));
    results.add(result);
    result.failure().ifPresent(_ -> staleNames.add(name));
    RunReport report = result.report();
    return new PipelineOutcome(
        name,
        member.file(),
        upstream,
        result.failure().isPresent()
            ? Status.FAILED
            : report.isSkipped() ? Status.SKIPPED : Status.SUCCEEDED,
        report.elapsedSeconds(),
        report.error(),
        subdirectory);
  }

  private boolean isUnfinished(String name) {
    return outcomes.stream()
        .anyMatch(outcome ->
            outcome.pipeline().equals(name)
                && (outcome.status() == Status.FAILED || outcome.status() == Status.BLOCKED));
  }

  /** The result is safe in a path and in a link. */
  private static String toDirectoryName(String name) {
    return name.matches("[\\w-]+")
        ? name
        : name.replaceAll("[^\\w-]", "_") + "-" + DigestUtils.sha256Hex(name).substring(0, 8);
  }
}
