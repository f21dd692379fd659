package dev.mortise.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.mortise.fixtures.JobDirectory;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestSpark;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/** Runs a pipeline through the command line, on the shared Spark session. */
public final class Job extends JobDirectory {
  public Job(Path directory) {
    super(directory);
  }

  /** Runs unindented stages, and writes the stage {@code result} to {@code out}. */
  public RunOutcome runStages(String stages, String... arguments) {
    return run(toPipelineWithSink(stages), arguments);
  }

  public RunOutcome run(String yaml, String... arguments) {
    return run(writePipeline(yaml), arguments);
  }

  public RunOutcome run(Path pipeline, String... arguments) {
    RunOutcome run =
        runCommand(
            Stream.concat(
                    Stream.of("run", pipeline, "--report", resolve("report")), Stream.of(arguments))
                .toArray());
    try {
      return new RunOutcome(
          run.exitCode(),
          run.out(),
          run.err(),
          new ObjectMapper().readTree(resolve("report/report.json").toFile()));
    } catch (IOException e) {
      throw new UncheckedIOException(run.err(), e);
    }
  }

  /** Runs any command. The outcome has no report. */
  public RunOutcome runCommand(Object... arguments) {
    // Without a default session, the command would start and stop its own.
    SparkSession.setDefaultSession(TestSpark.SESSION);
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int exitCode =
        MortiseCommand.execute(
            Stream.of(arguments).map(Object::toString).toArray(String[]::new),
            new PrintWriter(out),
            new PrintWriter(err));
    return new RunOutcome(exitCode, out.toString(), err.toString(), MissingNode.getInstance());
  }
}
