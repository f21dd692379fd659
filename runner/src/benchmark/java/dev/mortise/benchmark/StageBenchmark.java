package dev.mortise.benchmark;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.mortise.cli.InProcessMain;
import dev.mortise.cli.Spark41Runtime;
import dev.mortise.fixtures.Postgres;
import dev.mortise.fixtures.Shell;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.launch.SparkLibrary;
import dev.mortise.spark.sampling.ResultDigest;
import dev.mortise.spi.Names;
import java.io.File;
import java.io.IOException;
import java.io.StringWriter;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "stages",
    description =
        "Times every stage against hand-written Spark, as whole processes, at two sizes. It needs"
            + " SPARK_HOME.",
    showDefaultValues = true,
    mixinStandardHelpOptions = true)
@SuppressWarnings("FieldCanBeFinal") // picocli fills the fields.
final class StageBenchmark implements Callable<Integer> {
  @Option(names = "--only", description = "A pattern for the names of cases.")
  private String only = ".*";

  @Option(names = "--rows", split = ",", description = "The sizes of the input.")
  private List<Long> rowCounts = List.of(200_000L, 10_000_000L);

  @Option(
      names = "--in-process",
      description =
          "Run everything in one warm JVM. Only this mode has the Iceberg cases and read-table.")
  private boolean isInProcess;

  @Option(
      names = "--without-spark-submit",
      description = "Run the pipelines only through bin/mortise.")
  private boolean skipsSparkSubmit;

  @Option(names = "--runs", description = "Runs of each; the median is reported.")
  private int runCount = 3;

  @Option(names = "--seed")
  private long seed = 1;

  @Option(names = "--work", description = "Directory for data and output.")
  private Path workDirectory = Path.of(System.getProperty("java.io.tmpdir"), "mortise-benchmark");

  /** A way to run a case. */
  private enum Launcher {
    BY_HAND,
    BIN_MORTISE,
    SPARK_SUBMIT
  }

  @Override
  public Integer call() throws Exception {
    Postgres.start();
    int failureCount = 0;
    for (long rowCount : rowCounts) {
      System.out.printf(
          Locale.ROOT,
          "%n%,d rows%n| Case | By hand, s | %s |%n",
          rowCount,
          isInProcess
              ? "Mortise"
              : skipsSparkSubmit ? "bin/mortise" : "bin/mortise | spark-submit");
      Map<Launcher, DoubleSummaryStatistics> logRatios = new EnumMap<>(Launcher.class);
      for (StageCase stageCase :
          StageCases.of(
              TestSpark.SESSION, Postgres.getUrl(), getDataDirectory(rowCount), rowCount, seed)) {
        // Separate processes share no catalog.
        if (stageCase.name().matches(only)
            && (isInProcess || !stageCase.name().equals("read-table"))) {
          try {
            printRow(stageCase.name(), measure(stageCase, rowCount), logRatios);
          } catch (Exception | AssertionError e) {
            System.out.println(stageCase.name() + " FAILED: " + e);
            failureCount++;
          }
        }
      }
      logRatios.forEach((launcher, logs) ->
          System.out.printf(
              Locale.ROOT,
              "Geometric mean, %s: %.2fx%n",
              Names.toKebabCase(launcher),
              Math.exp(logs.getAverage())));
    }
    return Math.min(failureCount + runIcebergCases(), 1);
  }

  private static void printRow(
      String name,
      Map<Launcher, Double> seconds,
      Map<Launcher, DoubleSummaryStatistics> logRatios) {
    double baselineSeconds = requireNonNull(seconds.get(Launcher.BY_HAND));
    System.out.printf(Locale.ROOT, "| %s | %.2f |", name, baselineSeconds);
    seconds.forEach((launcher, time) -> {
      if (launcher != Launcher.BY_HAND) {
        logRatios
            .computeIfAbsent(launcher, _ -> new DoubleSummaryStatistics())
            .accept(Math.log(baselineSeconds / time));
        System.out.printf(Locale.ROOT, " %.2f s, %.2fx |", time, baselineSeconds / time);
      }
    });
    System.out.println();
  }

  /** Runs the selected Iceberg cases in a JVM with Spark 4.1, and returns its exit code. */
  private int runIcebergCases() throws IOException, InterruptedException {
    String selected =
        Stream.of("read-iceberg", "write-iceberg")
            .filter(name -> name.matches(only))
            .collect(joining("|"));
    if (!isInProcess || TestSpark.HAS_ICEBERG || selected.isEmpty()) {
      return 0;
    }
    List<String> classPath =
        new ArrayList<>(Spark41Runtime.resolveClassPath(SparkLibrary.DELTA, SparkLibrary.ICEBERG));
    Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(entry ->
            entry.matches(".*(benchmark/|duckdb|assertj|junit|opentest4j|postgresql|spark-avro).*"))
        .forEach(classPath::add);
    List<String> command = new ArrayList<>(List.of(Shell.JAVA.toString()));
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(
        List.of(
            "-cp",
            String.join(File.pathSeparator, classPath),
            Benchmark.class.getName(),
            "stages",
            "--only=" + selected,
            "--in-process",
            "--rows=" + rowCounts.stream().map(String::valueOf).collect(joining(",")),
            "--runs=" + runCount,
            "--seed=" + seed,
            "--work=" + workDirectory));
    return new ProcessBuilder(command).inheritIO().start().waitFor();
  }

  private Path getDataDirectory(long rowCount) {
    return workDirectory.resolve("stages-" + rowCount + "-" + seed);
  }

  /** Returns the median seconds of each launcher. A warm JVM first runs each once, untimed. */
  private Map<Launcher, Double> measure(StageCase stageCase, long rowCount)
      throws IOException, InterruptedException {
    Path runDirectory = workDirectory.resolve("runs/stages");
    String out = runDirectory.resolve("out").toString();
    Map<Launcher, List<Double>> seconds = new EnumMap<>(Launcher.class);
    List<ResultDigest> outputs = new ArrayList<>();
    for (int run = isInProcess ? -1 : 0; run < runCount; run++) {
      for (Launcher launcher :
          EnumSet.range(
              Launcher.BY_HAND,
              isInProcess || skipsSparkSubmit ? Launcher.BIN_MORTISE : Launcher.SPARK_SUBMIT)) {
        FileUtils.deleteDirectory(runDirectory.toFile());
        Path pipeline =
            Files.writeString(
                Files.createDirectories(runDirectory).resolve("case.yaml"),
                "params: {out: }\ndefaults: {write-parquet: {mode: overwrite}}\nstages:\n"
                    + stageCase.stages().indent(2));
        TestSpark.SESSION.catalog().clearCache();
        org.apache.spark.sql.delta.DeltaLog.clearCache();
        (launcher == Launcher.BY_HAND ? stageCase.beforeBaseline() : stageCase.beforeMortise())
            .run();
        long start = System.nanoTime();
        if (!isInProcess) {
          new Shell(runDirectory)
              .run(createCommand(launcher, stageCase.name(), rowCount, pipeline, out))
              .assertSucceeded();
        } else if (launcher == Launcher.BY_HAND) {
          stageCase.baseline().accept(out);
        } else {
          runPipeline(pipeline, out);
        }
        if (run >= 0) {
          seconds
              .computeIfAbsent(launcher, _ -> new ArrayList<>())
              .add((System.nanoTime() - start) / 1e9);
        }
        if (run == 0) {
          outputs.add(ResultDigest.of(stageCase.readOutput().apply(out), false));
        }
      }
    }
    if (outputs.getFirst().rowCount() == 0
        || !outputs.stream().allMatch(outputs.getFirst()::matches)) {
      throw new IllegalStateException("the outputs of " + stageCase.name() + " differ: " + outputs);
    }
    Map<Launcher, Double> medians = new EnumMap<>(Launcher.class);
    seconds.forEach((launcher, times) ->
        medians.put(launcher, ResultTable.findMedian(times, Double::doubleValue)));
    return medians;
  }

  private Object[] createCommand(
      Launcher launcher, String caseName, long rowCount, Path pipeline, String out) {
    List<Object> run =
        List.of(
            "run", pipeline, "-p", "out=" + out, "--history", pipeline.resolveSibling("history"));
    String memory = "--driver-memory=8g";
    return switch (launcher) {
      case BY_HAND ->
          new Object[] {
            Launchers.createSubmitCommand(),
            memory,
            Launchers.listLibraryOptions(
                caseName, Launchers.BENCHMARK_JAR.resolveSibling("connectors-fixtures.jar")),
            "--class=" + StageBaseline.class.getName(),
            Launchers.BENCHMARK_JAR,
            caseName,
            Postgres.getUrl(),
            getDataDirectory(rowCount),
            rowCount,
            seed,
            out
          };
      case BIN_MORTISE -> new Object[] {Launchers.createMortiseCommand(), run};
      case SPARK_SUBMIT ->
          new Object[] {
            Launchers.createSubmitCommand(),
            memory,
            Launchers.listLibraryOptions(caseName),
            Shell.JAR,
            run
          };
    };
  }

  private static void runPipeline(Path pipeline, String outputDirectory) {
    StringWriter log = new StringWriter();
    String[] arguments = {"run", pipeline.toString(), "-p", "out=" + outputDirectory};
    if (InProcessMain.execute(arguments, log, log) != 0) {
      throw new IllegalStateException(log.toString());
    }
  }
}
