package dev.mortise.connectors.publish;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mortise.spi.Commit;
import dev.mortise.spi.Destination;
import dev.mortise.spi.StageContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DirectoryDestinationTest extends AbstractDirectoryTest {

  private static void publishFiles(
      StageContext context, Path target, Layout layout, String... files) throws IOException {
    commitAll(List.of(openDestination(context, target, layout, files)));
  }

  @Test
  void rejectsConcurrentRunAndRunWithExpiredLock() throws IOException {
    Path target = directory.resolve("out");
    try (DirectoryDestination first =
        openDestination(createContext(), target, UNPARTITIONED, "part-1")) {
      first.stage(SPARK.emptyDataFrame());
      assertThatThrownBy(() -> openDestination(createContext(), target, UNPARTITIONED))
          .hasMessageContaining("another run (process " + ProcessHandle.current().pid());

      expireLocks(directory);
      publishFiles(createContext(), target, UNPARTITIONED, "part-2");
      assertThatThrownBy(() -> first.prepare(new Commit("1", "")))
          .hasMessageContaining("another run acquired the lock");
    }
    assertThat(listFiles(directory)).containsExactly("out/part-2");
  }

  @Test
  void replacesDeclaredPartitionsOnOverwrite() throws IOException {
    Path target = directory.toRealPath().resolve("out");
    createFiles(target, "day=1/part-0", "day=a%3Ab/part-0", "day=4/part-0");
    StageContext context = createContext();

    publishFiles(
        context,
        target,
        new Layout(WriteMode.OVERWRITE, List.of("day"), List.of(Map.of("day", "a:b"))),
        "day=4/part-1");

    assertThat(listFiles(target)).containsExactly("day=1/part-0", "day=4/part-1");
  }

  @ParameterizedTest
  @CsvSource({
    "budget.csv, OVERWRITE_ALL, which no Spark job wrote",
    ".git/config, OVERWRITE, which no Spark job wrote",
    "day=1/part-0, OVERWRITE, is not partitioned by",
    "day=1/part-0, APPEND, is not partitioned by",
    "part-0, FAIL, mode is fail"
  })
  void rejectsTargetThatWouldLoseFiles(String existing, WriteMode mode, String message)
      throws IOException {
    createFiles(directory, "out/" + existing);

    assertThatThrownBy(() ->
            publishFiles(
                createContext(),
                directory.resolve("out"),
                new Layout(mode, List.of(), List.of()),
                "part-1"))
        .hasMessageContaining(message);
    assertThat(listFiles(directory)).containsExactly("out/" + existing);
  }

  @Test
  void keepsSymbolicLinkAndPermissionsOnOverwrite() throws IOException {
    createFiles(directory, "real/part-0");
    Files.setPosixFilePermissions(
        directory.resolve("real"), PosixFilePermissions.fromString("rwx------"));
    Path link = Files.createSymbolicLink(directory.resolve("link"), directory.resolve("real"));

    publishFiles(createContext(), link, UNPARTITIONED, "part-1");

    assertThat(link).isSymbolicLink();
    assertThat(listFiles(directory.resolve("real"))).containsExactly("part-1");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(link)))
        .isEqualTo("rwx------");
  }

  @Test
  void rejectsConcurrentWritesToNestedTargets() throws IOException {
    createFiles(directory, "out/day=1/part-0");
    try (var _ = openDestination(createContext(), directory.resolve("out"), BY_DAY)) {
      assertThatThrownBy(() ->
              publishFiles(
                  createContext(), directory.resolve("out/day=1"), UNPARTITIONED, "part-1"))
          .hasMessageContaining("another run");
    }
    try (var _ = openDestination(createContext(), directory.resolve("out/day=1"), UNPARTITIONED)) {
      assertThatThrownBy(
              () -> publishFiles(createContext(), directory.resolve("out"), APPEND, "day=1/part-1"))
          .hasMessageContaining("another run");
    }
    assertThat(listFiles(directory)).containsExactly("out/day=1/part-0");
  }

  @Test
  void keepsLockOfProcessInAnotherContainerOfSameHostName() throws IOException {
    Path staging = directory.resolve(".out.mortise");
    String[] lockNameParts;
    try (var _ = openDestination(createContext(), directory.resolve("out"), UNPARTITIONED)) {
      lockNameParts = listFiles(staging).getFirst().split("_", -1);
    }
    String absentProcess = "lock_%s_99999999_%s_1";
    createFiles(staging, absentProcess.formatted(lockNameParts[1], lockNameParts[3]));
    publishFiles(createContext(), directory.resolve("out"), UNPARTITIONED, "part-1");

    createFiles(staging, absentProcess.formatted(lockNameParts[1], "other-namespace"));
    assertThatThrownBy(
            () -> openDestination(createContext(), directory.resolve("out"), UNPARTITIONED))
        .hasMessageContaining("another run (process 99999999");
  }

  @Test
  void stagesPrivatelyAndKeepsModeAndAclOfPartition() throws Exception {
    createFiles(directory, "out/day=1/part-0");
    Path partition = directory.resolve("out/day=1");
    Files.setPosixFilePermissions(partition, PosixFilePermissions.fromString("rwx------"));
    assumeTrue(
        runCommand("setfacl -m u:12345:rx,d:u:12345:r .", partition) != null,
        "this test needs setfacl");
    String before = runCommand("getfacl .", partition);
    try (Destination destination =
        openDestination(createContext(), directory.resolve("out"), BY_DAY, "day=1/part-1")) {
      destination.stage(SPARK.emptyDataFrame());
      assertThat(runCommand("stat -c %a .out.mortise/run-*/data", directory)).isEqualTo("700\n");
    }

    publishFiles(createContext(), directory.resolve("out"), BY_DAY, "day=1/part-1");

    assertThat(listFiles(directory)).containsExactly("out/day=1/part-1");
    assertThat(runCommand("getfacl .", partition))
        .contains("user:12345:r-x", "other::---")
        .isEqualTo(before);
  }

  /** Returns the command's output, or null if it failed. */
  private static String runCommand(String command, Path directory) throws Exception {
    Process process = new ProcessBuilder("sh", "-c", command).directory(directory.toFile()).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return process.waitFor() == 0 ? output : null;
  }

  @Test
  void rejectsPartitionColumnThatDiffersInCase() throws IOException {
    createFiles(directory, "out/day=1/part-0");

    assertThatThrownBy(
            () -> publishFiles(createContext(), directory.resolve("out"), BY_DAY, "Day=1/part-1"))
        .hasMessageContaining("differs in case");
  }
}
