package dev.mortise.connectors.publish;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.commit.CommitCoordinator;
import dev.mortise.commit.RunIdentity;
import dev.mortise.fixtures.CrashSimulator;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spi.Destination;
import dev.mortise.spi.DurableFiles;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.StageContext;
import dev.mortise.testing.StageTester;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.functional.RemoteIterators;
import org.apache.spark.sql.SparkSession;

/** Kills a commit of three directories at every step, and retries it under the same run id. */
record DirectoryCrashCheck(FileSystem fileSystem, Path base) {
  void assertRecoveryAtEveryStep() throws IOException {
    SparkSession spark = TestSpark.SESSION.newSession();
    String setting = "fs." + base.toUri().getScheme() + ".impl";
    spark.conf().set(setting, CrashSimulator.CrashingFileSystem.class.getName());
    spark.conf().set(setting + ".disable.cache", true);
    CrashSimulator.CrashingFileSystem.delegate = fileSystem;
    int step = 0;
    for (boolean crashed = true; crashed; step++) {
      Path root = new Path(base, "step" + step);
      for (String file :
          List.of(
              "whole/part-0",
              "whole/part-5",
              "days/day=1/part-0",
              "days/day=2/part-0",
              "log/part-0")) {
        writeFile(new Path(root, file), "old");
      }
      CrashSimulator.scheduleAfter(step);
      try {
        commitSinks(spark, root, "part-1");
      } catch (MortiseException e) {
        assertThat(e).hasMessageContaining(CrashSimulator.MESSAGE);
      }
      crashed = CrashSimulator.reset();
      for (Path lock :
          listFiles(root).stream().filter(file -> file.getName().startsWith("lock_")).toList()) {
        fileSystem.delete(lock, false);
      }

      commitSinks(spark, root, "part-2");

      List<String> contents = new ArrayList<>();
      for (Path file : listFiles(root)) {
        try (InputStream content = fileSystem.open(file)) {
          String name = file.toString().substring(root.toString().length() + 1);
          contents.add(
              name.contains("/committed/")
                  ? "run id"
                  : name.replaceAll("part-[12]", "part-N")
                      + ":"
                      + new String(content.readAllBytes(), UTF_8));
        }
      }
      assertThat(contents)
          .as("step " + step)
          .containsExactlyInAnyOrder(
              // The first sink and the one that appends both record it.
              "run id",
              "run id",
              "whole/part-0:new",
              "days/day=1/part-0:old",
              "days/day=2/part-N:new",
              "log/part-0:old",
              "log/part-N:new");
    }
    assertThat(step).isGreaterThan(20);
  }

  private void commitSinks(SparkSession spark, Path root, String fileName) throws IOException {
    StageContext context = new StageTester(spark).context();
    CommitCoordinator coordinator =
        new CommitCoordinator(
            DurableFiles.getHadoopConfiguration(spark),
            (_, failure) ->
                MortiseException.runFailed(ExceptionUtils.getRootCauseMessage(failure)));
    try (coordinator) {
      List<Destination> sinks =
          List.of(
              // The new file has the name of an old file, which is the worst case on an object
              // store.
              openDestination(
                  context, new Path(root, "whole"), WriteMode.OVERWRITE, List.of(), "part-0"),
              openDestination(
                  context,
                  new Path(root, "days"),
                  WriteMode.OVERWRITE,
                  List.of("day"),
                  "day=2/" + fileName),
              openDestination(
                  context, new Path(root, "log"), WriteMode.APPEND, List.of(), fileName));
      sinks.forEach(sink -> coordinator.addSink(sink.toString(), sink));
      coordinator.recover();
      if (!coordinator.adoptCommitByRunKey("night")) {
        for (Destination sink : sinks) {
          sink.stage(spark.emptyDataFrame());
        }
        coordinator.commit(new RunIdentity(Optional.of("night"), "", "", false, false), _ -> {});
      }
    }
    coordinator.acknowledge();
  }

  private Destination openDestination(
      StageContext context, Path target, WriteMode mode, List<String> partitionBy, String file)
      throws IOException {
    return DirectoryDestination.open(
        target.toString(),
        new Layout(mode, partitionBy, List.of()),
        (_, staged) -> writeFile(new Path(staged, file), "new"),
        context);
  }

  private void writeFile(Path file, String text) throws IOException {
    try (OutputStream content = fileSystem.create(file)) {
      content.write(text.getBytes(UTF_8));
    }
  }

  private List<Path> listFiles(Path root) throws IOException {
    return RemoteIterators.toList(fileSystem.listFiles(root, true)).stream()
        .map(FileStatus::getPath)
        .toList();
  }
}
