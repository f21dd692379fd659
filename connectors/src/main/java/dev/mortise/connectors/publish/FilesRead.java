package dev.mortise.connectors.publish;

import static java.util.stream.Collectors.toSet;

import dev.mortise.spi.DurableFiles;
import dev.mortise.spi.StageContext;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.io.function.Uncheck;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The files that a run's sources list, so that a sink can detect that it overwrites its own input.
 */
public final class FilesRead {
  private final Map<Path, Set<String>> namesByDirectory = new HashMap<>();
  private final Map<Path, Path> resolvedDirectories = new HashMap<>();
  private final Set<Path> listedRoots = new HashSet<>();

  private FilesRead() {}

  public static FilesRead of(StageContext context) {
    return context.shared(FilesRead.class, FilesRead::new);
  }

  /** Adds files, and the directories that were listed recursively to find them. */
  public void add(List<Path> files, List<Path> listedDirectories) {
    listedDirectories.stream().map(StagingDirectory::resolveLinks).forEach(listedRoots::add);
    for (Path file : files) {
      Path directory =
          resolvedDirectories.computeIfAbsent(file.getParent(), StagingDirectory::resolveLinks);
      namesByDirectory.computeIfAbsent(directory, _ -> new HashSet<>()).add(file.getName());
    }
  }

  /** Adds the files that a table's directory has now. */
  public void addDirectory(Path directory, SparkSession spark) {
    Uncheck.run(() -> {
      FileSystem fileSystem = directory.getFileSystem(DurableFiles.getHadoopConfiguration(spark));
      DirectoryListing listing =
          new DirectoryListing(fileSystem, directory, StagingDirectory.locate(directory));
      add(listing.listDataFiles().stream().map(FileStatus::getPath).toList(), List.of(directory));
    });
  }

  /** Returns whether a query names the files or the table in {@code directory} itself. */
  public static boolean isQueried(Path directory, StageContext context) {
    return context.listQueriedLocations().stream()
        .map(location -> new Path(location.startsWith("/") ? "file:" + location : location))
        .map(StagingDirectory::resolveLinks)
        .anyMatch(directory::equals);
  }

  /** Returns the files under {@code target} that {@code rows} is computed from. */
  Set<Path> findInputFilesUnder(Dataset<Row> rows, Path target, StageContext context) {
    Predicate<Path> inTarget = path -> (path + "/").startsWith(target + "/");
    if (namesByDirectory.keySet().stream().noneMatch(inTarget)) {
      return Set.of();
    }
    return context.filesFeeding(rows).stream()
        .map(Path::new)
        .map(StagingDirectory::resolveLinks)
        .filter(inTarget)
        .collect(toSet());
  }

  /** Returns a file that a source would have listed, had it existed then. */
  Optional<Path> findAddedAfterListing(List<FileStatus> files) {
    return files.stream()
        .filter(file -> file.getLen() > 0)
        .map(FileStatus::getPath)
        .filter(file ->
            !namesByDirectory.getOrDefault(file.getParent(), Set.of()).contains(file.getName()))
        .filter(file ->
            Stream.iterate(file, Objects::nonNull, Path::getParent).anyMatch(listedRoots::contains))
        .findFirst();
  }
}
