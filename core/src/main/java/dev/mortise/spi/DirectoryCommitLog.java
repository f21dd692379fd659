package dev.mortise.spi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** A commit log with one file for each key, on any Hadoop file system. */
public final class DirectoryCommitLog implements CommitLog {
  private final FileSystem fileSystem;
  private final Path directory;

  public DirectoryCommitLog(Path directory, Configuration hadoop) throws IOException {
    this.fileSystem = DurableFiles.getRawFileSystem(directory, hadoop);
    this.directory = fileSystem.makeQualified(directory);
  }

  /** Returns the key under which a commit's decision is stored. */
  public static String getDecisionKey(String commitId) {
    return "decisions/" + commitId;
  }

  @Override
  public String getLocation() {
    return directory.toString();
  }

  @Override
  public void write(String key, String value) throws IOException {
    DurableFiles.writeAtomically(fileSystem, new Path(directory, key), value.getBytes(UTF_8));
    DurableFiles.syncLocal(directory);
  }

  @Override
  public Optional<String> read(String key) throws IOException {
    Path file = new Path(directory, key);
    if (DurableFiles.isAbsent(fileSystem, file)) {
      return Optional.empty();
    }
    try (InputStream content = fileSystem.open(file)) {
      return Optional.of(new String(content.readAllBytes(), UTF_8));
    }
  }

  @Override
  public List<String> listKeys(String category) throws IOException {
    Path parent = new Path(directory, category);
    if (DurableFiles.isAbsent(fileSystem, parent)) {
      return List.of();
    }
    return Stream.of(fileSystem.listStatus(parent))
        .map(file -> file.getPath().getName())
        .filter(name -> !name.endsWith(DurableFiles.DRAFT_SUFFIX))
        .map(name -> category + "/" + name)
        .toList();
  }

  @Override
  public void delete(String key) throws IOException {
    Path file = new Path(directory, key);
    DurableFiles.delete(fileSystem, file);
    DurableFiles.delete(fileSystem, file.suffix(DurableFiles.DRAFT_SUFFIX));
    DurableFiles.syncLocal(file.getParent());
    DurableFiles.deleteIfEmpty(fileSystem, file.getParent());
    DurableFiles.deleteIfEmpty(fileSystem, directory);
  }
}
