package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.Shell;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The built jar on a Spark, Hadoop or Java version that it does not support. */
class UnsupportedVersionIT {

  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource({
    "3.5.10, 3.5.0, 'Spark 4.1 to 4.3, and this is Spark 3.5.10'",
    "4.1.4, 3.4.2, 'Hadoop 3.4.2 does not run on Java 25; use Spark 4.3.0'"
  })
  void rejectsUnsupportedSparkOrHadoopInOneLine(
      String sparkVersion, String hadoopVersion, String expectedMessage) throws Exception {
    Files.writeString(
        directory.resolve("spark-version-info.properties"), "version=" + sparkVersion);
    Files.writeString(
        directory.resolve("common-version-info.properties"), "version=" + hadoopVersion);

    Shell.Exit run =
        new Shell(directory)
            .run(
                Shell.JAVA,
                "-cp",
                directory + File.pathSeparator + Shell.JAR,
                Main.class.getName(),
                "run",
                "job.yaml");

    assertThat(run.code()).isEqualTo(1);
    assertThat(run.err()).hasLineCount(1).contains(expectedMessage);
  }

  @Test
  void scriptAndJarRejectOlderJavaInOneLine() throws Exception {
    String olderJavaHome = System.getenv("OLDER_JAVA_HOME");
    Servers.require(olderJavaHome != null, "set OLDER_JAVA_HOME to a Java before 25");
    Shell shell = new Shell(directory);

    for (Shell.Exit run :
        List.of(
            shell.run("env", "JAVA_HOME=" + olderJavaHome, Shell.MORTISE, "schema"),
            shell.run(olderJavaHome + "/bin/java", "-jar", Shell.JAR, "schema"))) {
      assertThat(run.code()).isEqualTo(1);
      assertThat(run.err()).hasLineCount(1).contains("needs Java 25");
    }
  }
}
