package dev.mortise.cli;

import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.Shell;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.launch.SparkLibrary;
import dev.mortise.spark.JoinRowsTest;
import dev.mortise.spark.sampling.VerificationTest;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the join and verification tests on the built jar with Comet. */
class CometIT {
  @TempDir Path directory;

  @BeforeEach
  void requireSlowTests() {
    Servers.requireSlowTests();
  }

  static String resolveCometJar() {
    return Spark41Runtime.resolveClassPath(SparkLibrary.COMET).stream()
        .filter(jar -> jar.contains("comet-spark"))
        .findFirst()
        .orElseThrow();
  }

  @Test
  void passesJoinAndVerificationTestsOnComet() throws Exception {
    Suite.run(
        new Shell(directory),
        Spark41Runtime.resolveClassPath(SparkLibrary.COMET),
        List.of("-D" + TestSpark.COMET_PROPERTY + "=true", "-Dmortise.slowTests"),
        CometTest.class,
        JoinRowsTest.class,
        VerificationTest.class,
        RandomPipelinesTest.class);
  }
}
