package dev.mortise.cli;

import dev.mortise.fixtures.TestSpark;
import java.io.PrintWriter;
import java.io.Writer;
import org.apache.spark.sql.SparkSession;

/** The command line of {@link Main}, in this JVM and on the shared Spark session. */
public final class InProcessMain {
  private InProcessMain() {}

  /** Returns the exit code. */
  public static int execute(String[] arguments, Writer out, Writer err) {
    // Without a default session, the command would start and stop its own.
    SparkSession.setDefaultSession(TestSpark.SESSION);
    return MortiseCommand.execute(arguments, new PrintWriter(out), new PrintWriter(err));
  }
}
