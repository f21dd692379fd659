package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.Shell;
import dev.mortise.fixtures.Shell.Exit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Publishing to file systems that are mounted in a private mount namespace. */
class MountIT {
  @TempDir Path directory;

  @BeforeEach
  void writePipeline() throws IOException {
    Servers.requireSlowTests();
    Files.writeString(
        directory.resolve("job.yaml"),
        """
        params: {count: }
        stages:
          numbers: {type: sql, query: "SELECT id, uuid() AS filler FROM range(0, bigint(:count), 1, 4)"}
          publish: {type: write-parquet, input: numbers, path: disk/out, mode: overwrite}
        """);
  }

  /** In {@code script}, {@code $0} is bin/mortise. */
  private Exit runAfterMount(String mountCommand, String script) throws Exception {
    Shell shell = new Shell(directory);
    assumeTrue(
        shell.run("sh", "-c", "unshare -rm " + mountCommand).code() == 0,
        "this test needs Linux mount namespaces");
    return shell.run("unshare", "-rm", "sh", "-c", mountCommand + " && " + script, Shell.MORTISE);
  }

  @Test
  void keepsPreviousOutputWhenDiskIsFull() throws Exception {
    Files.createDirectory(directory.resolve("disk"));

    Exit run =
        runAfterMount(
            "mount -t tmpfs -o size=1m none disk",
            """
            "$0" run job.yaml -p count=10 &&
              { "$0" run job.yaml -p count=500000; code=$?; cp -a disk after; exit $code; }
            """);

    assertThat(run.code()).as(run.err()).isEqualTo(1);
    assertThat(run.err()).contains("No space left on device").doesNotContain("\tat ");
    assertThat(
            Oracle.queryRows(
                "SELECT count(*) FROM " + Oracle.scanParquet(directory.resolve("after/out"))))
        .containsExactly("10");
    assertThat(directory.resolve("after").toFile().list()).containsExactly("out");
  }

  @Test
  void publishesIntoMountPoint() throws Exception {
    Files.createDirectories(directory.resolve("disk/out"));
    Path volume = Files.createDirectory(directory.resolve("volume"));
    Oracle.writeParquet("SELECT 99 AS id", volume.resolve("part-00000-old.parquet"));

    // A bind mount has the device number of its parent directory.
    runAfterMount("mount --bind volume disk/out", "\"$0\" run job.yaml -p count=3")
        .assertSucceeded();

    assertThat(Oracle.queryRows("SELECT id FROM " + Oracle.scanParquet(volume)))
        .containsExactly("0", "1", "2");
    assertThat(volume.resolve(".mortise")).doesNotExist();
  }
}
