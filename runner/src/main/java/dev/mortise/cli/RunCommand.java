package dev.mortise.cli;

import dev.mortise.graph.PluginRegistry;
import dev.mortise.history.HistoryStore;
import dev.mortise.inject.Services;
import dev.mortise.launch.SparkLauncher;
import dev.mortise.lineage.LineageTarget;
import dev.mortise.project.Project;
import dev.mortise.project.ProjectAppends;
import dev.mortise.report.RunReport;
import dev.mortise.run.RunOptions;
import dev.mortise.run.RunResult;
import dev.mortise.run.RunReuse;
import dev.mortise.spi.MortiseException;
import dev.mortise.yaml.ScalarParsers;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "run",
    description =
        "Runs a pipeline, or a directory of them: stage every sink, verify every join, then"
            + " publish.")
@SuppressWarnings({"NullAway.Init", "FieldCanBeFinal"}) // picocli fills the fields.
final class RunCommand implements Callable<Integer> {
  @Spec private CommandSpec command;

  @Mixin private PipelineArguments arguments;
  @Mixin private HistoryArguments history;

  @Option(
      names = "--select",
      split = ",",
      paramLabel = "SELECTOR",
      description =
          "Run only this pipeline of a directory; +NAME adds its upstream, and NAME+ its"
              + " downstream.")
  private List<String> selectors = List.of();

  @Option(
      names = "--resume",
      description =
          "Reuse the sinks that a failed run staged and verified, if they are still current.")
  private boolean resume;

  @Option(
      names = "--skip-unchanged",
      description =
          "Skip a pipeline if its definition, inputs and outputs are as the last success left"
              + " them.")
  private boolean skipUnchanged;

  @Option(
      names = "--report",
      paramLabel = "DIR",
      description = "Write report.json and report.html to DIR, also when the run fails.")
  private @Nullable String reportDirectory;

  @Option(
      names = "--hide-keys",
      negatable = true,
      defaultValue = "true",
      fallbackValue = "true",
      description = "Keep hot keys and the plans' expressions out of the reports. On by default.")
  private boolean hideKeys;

  @Option(
      names = "--run-id",
      paramLabel = "ID",
      description = "A run whose id has already committed publishes nothing, so a retry is safe.")
  private @Nullable String runId;

  @Option(
      names = "--lineage",
      paramLabel = "FILE-OR-URL",
      description = "Send OpenLineage events to this file or URL.")
  private @Nullable String lineage;

  @Option(names = "--no-verify", description = "Publish without verifying the joins.")
  private boolean noVerify;

  @Option(names = "--no-adaptive", description = "Disable AQE and all of Mortise's plan rewrites.")
  private boolean noAdaptive;

  @Option(names = "--only", split = ",", paramLabel = "SINK", description = "Run only these sinks.")
  private List<String> only = List.of();

  @Option(names = "--full-refresh", description = "Ignore the saved state of incremental stages.")
  private boolean fullRefresh;

  @Option(
      names = "--backfill",
      paramLabel = "name=FIRST..LAST",
      description = "Run once for each day, in order, and stop at the first failure.")
  private @Nullable String backfill;

  @Option(
      names = "--every",
      paramLabel = "DURATION",
      converter = DurationConverter.class,
      description =
          "Repeat the run at this interval, such as 30s, whenever an input has changed, until a"
              + " failure or SIGTERM.")
  private @Nullable Duration interval;

  private final Map<String, String> lastBatchInputs = new HashMap<>();

  static final class DurationConverter implements picocli.CommandLine.ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      try {
        return ScalarParsers.parseDuration(text);
      } catch (IllegalArgumentException e) {
        throw new picocli.CommandLine.TypeConversionException(e.getMessage());
      }
    }
  }

  @Override
  public Integer call() throws InterruptedException {
    Optional<Backfill> days = Optional.ofNullable(backfill).map(Backfill::parse);
    List<Map<String, String>> runs =
        days.map(Backfill::listRunParameters).orElse(List.of(Map.of()));
    validateOptions();
    Optional<LineageTarget> lineageTarget = Optional.ofNullable(lineage).map(LineageTarget::new);
    PrintWriter err = command.commandLine().getErr();
    ProgressDisplay display = new ProgressDisplay(err, Boolean.getBoolean("mortise.terminal"));
    Services services = Services.create(display);
    ProcessEnvironment environment = new ProcessEnvironment(services, true);
    List<Runnable> acknowledgements = new ArrayList<>();
    try (ReportWriter reports = new ReportWriter(err)) {
      reports.setCurrentRun(findReportDirectory(""), arguments.getPath(), runId);
      Project first;
      SparkLauncher spark;
      try {
        first = loadProject(environment, runs.getFirst());
        ProjectAppends appends = new ProjectAppends(first, first.select(selectors));
        if (fullRefresh) {
          appends.rejectFullRefresh();
        } else if (runs.size() > 1) {
          appends.rejectBackfill(loadProject(environment, runs.get(1)));
        }
        for (Project.Member member :
            skipUnchanged ? first.listMembers() : List.<Project.Member>of()) {
          history.requireEnabled(member.pipeline().sparkSettings());
        }
        reports.begin(backfill == null);
        spark =
            SparkLauncher.start(
                // A pipeline may rely on the catalog of one that is not selected.
                arguments.toApplication(first, first.select(List.of())),
                services.get(PluginRegistry.class).listLibraries(),
                Stream.concat(Stream.ofNullable(reportDirectory), history.listPaths().stream())
                    .toList());
      } catch (MortiseException e) {
        reports.writeStatus(RunReport.Status.FAILED, e.getMessage());
        throw e;
      }
      try (spark) {
        reports.setHadoopConfiguration(spark.getSession().sparkContext().hadoopConfiguration());
        Batch batch = new Batch(spark.getSession(), reports, lineageTarget, acknowledgements);
        if (interval != null) {
          return Repeater.repeat(
              interval,
              () -> {
                // Each batch has its own clock, and reads the files and the secrets again.
                Services batchServices = Services.create(display);
                int exitCode =
                    runBatch(
                        batch,
                        batchServices,
                        loadProject(new ProcessEnvironment(batchServices, true), Map.of()),
                        Map.of());
                if (exitCode == 0) {
                  acknowledgements.forEach(Runnable::run);
                  acknowledgements.clear();
                }
                return exitCode;
              });
        }
        for (Map<String, String> parameters : runs) {
          Project project =
              parameters.equals(runs.getFirst()) ? first : loadProject(environment, parameters);
          int exitCode = runBatch(batch, services, project, parameters);
          if (exitCode != 0) {
            days.flatMap(range -> range.describeRemainder(parameters)).ifPresent(err::println);
            // Without a run id, a rerun detects the commits of other days and pipelines only by
            // their decision records.
            if (runId != null) {
              acknowledgements.forEach(Runnable::run);
            }
            return exitCode;
          }
        }
      }
    }
    // Acknowledge last, so that the retry of a run that is killed earlier adds no duplicates.
    if (!ReportWriter.isShuttingDown()) {
      acknowledgements.forEach(Runnable::run);
    }
    return 0;
  }

  /** What the batches of one command share. */
  private record Batch(
      SparkSession spark,
      ReportWriter reports,
      Optional<LineageTarget> lineage,
      List<Runnable> acknowledgements) {}

  /**
   * Runs the project once, and returns the exit code. {@code backfillParameters} is empty outside a
   * backfill.
   */
  private int runBatch(
      Batch batch, Services services, Project project, Map<String, String> backfillParameters) {
    String day = formatDay(backfillParameters);
    PrintWriter out = command.commandLine().getOut();
    RunExecutor executor =
        new RunExecutor(
            services, batch.reports, batch.lineage, out, command.commandLine().getErr());
    ProjectExecutor.Step step =
        (member, directory) ->
            executor.execute(
                batch.spark,
                member.pipeline(),
                createRunOptions(
                    services.getStartTime(),
                    backfillParameters,
                    member,
                    batch.spark.sparkContext().hadoopConfiguration()),
                directory,
                day.isEmpty() ? "" : day + ": ");
    List<RunResult> results =
        arguments.isDirectory()
            ? new ProjectExecutor(project, step, batch.reports, out)
                .execute(
                    arguments.toApplication(project, project.select(selectors)),
                    findReportDirectory(day),
                    runId)
            : List.of(step.run(project.listMembers().getFirst(), findReportDirectory(day)));
    results.forEach(result -> batch.acknowledgements.add(result.acknowledge()));
    return results.stream()
        .mapToInt(RunResult::getExitCode)
        .filter(code -> code != 0)
        .findFirst()
        .orElse(0);
  }

  private static String formatDay(Map<String, String> backfillParameters) {
    return String.join("", backfillParameters.values());
  }

  private void validateOptions() {
    if (interval != null && (fullRefresh || backfill != null || runId != null)) {
      throw MortiseException.invalid(
          "--every cannot be combined with --full-refresh, --backfill or --run-id, which describe"
              + " one run");
    }
    if (fullRefresh && backfill != null) {
      throw MortiseException.invalid(
          "--full-refresh would reset the incremental state on every day of a --backfill; use one"
              + " of them");
    }
    if (arguments.isDirectory() ? !only.isEmpty() : !selectors.isEmpty()) {
      throw MortiseException.invalid(
          "--select chooses the pipelines of a directory, and --only the sinks of one file");
    }
    if (runId != null && runId.isBlank()) {
      throw MortiseException.invalid("--run-id is empty");
    }
  }

  private Project loadProject(ProcessEnvironment environment, Map<String, String> parameters) {
    Project project = arguments.loadProject(environment, parameters);
    Project.Member first = project.listMembers().getFirst();
    return only.isEmpty()
        ? project
        : Project.of(new Project.Member(first.file(), first.pipeline().selectSinks(only)));
  }

  private RunOptions createRunOptions(
      Instant now,
      Map<String, String> backfillParameters,
      Project.Member member,
      Configuration hadoop) {
    String day = formatDay(backfillParameters);
    Optional<HistoryStore> store = history.open(member.pipeline().sparkSettings(), hadoop);
    Optional<String> dailyRunId =
        Optional.ofNullable(runId).map(id -> day.isEmpty() ? id : id + "/" + day);
    return new RunOptions(
        !noVerify,
        !noAdaptive,
        now,
        fullRefresh,
        hideKeys,
        dailyRunId,
        backfillParameters,
        new RunReuse(
            store,
            ProcessEnvironment.toAbsolute(member.file()),
            resume,
            skipUnchanged || interval != null,
            Optional.of(lastBatchInputs).filter(_ -> interval != null)));
  }

  private Optional<Path> findReportDirectory(String day) {
    return Optional.ofNullable(reportDirectory)
        .map(directory -> day.isEmpty() ? new Path(directory) : new Path(directory, day));
  }
}
