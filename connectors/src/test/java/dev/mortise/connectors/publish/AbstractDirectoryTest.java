package dev.mortise.connectors.publish;

import dev.mortise.commit.CommitCoordinator;
import dev.mortise.commit.RunIdentity;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spi.Destination;
import dev.mortise.spi.DurableFiles;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.StageContext;
import dev.mortise.testing.StageTester;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;

/** Publishes empty files through a file system that can be made to fail. */
abstract class AbstractDirectoryTest {
  static final SparkSession SPARK = TestSpark.SESSION.newSession();
  static final Layout UNPARTITIONED = new Layout(WriteMode.OVERWRITE, List.of(), List.of());
  static final Layout BY_DAY = new Layout(WriteMode.OVERWRITE, List.of("day"), List.of());
  static final Layout APPEND = new Layout(WriteMode.APPEND, List.of("day"), List.of());

  @TempDir Path directory;

  @BeforeAll
  static void installFailingFileSystem() {
    SPARK.conf().set("fs.file.impl", FailingFileSystem.class.getName());
    SPARK.conf().set("fs.file.impl.disable.cache", true);
  }

  static void createFiles(Path root, String... files) {
    try {
      for (String file : files) {
        Files.createDirectories(root.resolve(file).getParent());
        Files.createFile(root.resolve(file));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static List<String> listFiles(Path root) throws IOException {
    try (Stream<Path> files = Files.walk(root)) {
      return files
          .filter(Files::isRegularFile)
          .map(file -> root.relativize(file).toString())
          .sorted()
          .toList();
    }
  }

  static DirectoryDestination openDestination(
      StageContext context, Path target, Layout layout, String... files) throws IOException {
    return DirectoryDestination.open(
        target.toString(),
        layout,
        new DirectoryDestination.Format() {
          @Override
          public void check(StructType schema) {}

          @Override
          public void write(Dataset<Row> rows, org.apache.hadoop.fs.Path staged) {
            createFiles(Path.of(staged.toUri().getPath()), files);
          }
        },
        context);
  }

  static StageContext createContext() {
    return new StageTester(SPARK).input("source", SPARK.emptyDataFrame()).context();
  }

  static CommitCoordinator createCoordinator() {
    return new CommitCoordinator(
        DurableFiles.getHadoopConfiguration(SPARK),
        (_, failure) ->
            new MortiseException(
                MortiseException.Kind.RUN_FAILED,
                ExceptionUtils.getRootCauseMessage(failure),
                failure));
  }

  static void commitAll(List<Destination> destinations) throws IOException {
    CommitCoordinator coordinator = createCoordinator();
    try (coordinator) {
      destinations.forEach(destination -> coordinator.addSink(destination.toString(), destination));
      coordinator.recover();
      for (Destination destination : destinations) {
        destination.stage(SPARK.emptyDataFrame());
      }
      coordinator.commit(RunIdentity.ANONYMOUS, _ -> {});
    }
    coordinator.acknowledge();
  }

  static List<String> listVisibleFiles(Path root) throws IOException {
    return listFiles(root).stream().filter(file -> !file.startsWith(".")).toList();
  }

  static void expireLocks(Path root) throws IOException {
    for (String file : listFiles(root)) {
      Files.setLastModifiedTime(
          root.resolve(file), FileTime.from(Instant.now().minusSeconds(3600)));
    }
  }
}
