package dev.mortise.connectors.publish;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** The entries of a target or a staged directory, through its partition directories. */
final class DirectoryListing {
  /**
   * A file or a directory.
   *
   * @param suffix its path below the root, such as {@code /day=1}
   * @param depth the number of partition directories above it
   */
  record Entry(FileStatus status, String suffix, int depth) {
    Path getPath() {
      return status.getPath();
    }

    boolean isPartition() {
      return status.isDirectory()
          && !PartitionPaths.isHidden(getPath())
          && getPath().getName().contains("=");
    }

    boolean isDataFile() {
      return status.isFile() && !PartitionPaths.isHidden(getPath());
    }

    boolean isStagingDirectory() {
      String name = getPath().getName();
      return status.isDirectory() && name.startsWith(".") && name.endsWith(StagingDirectory.SUFFIX);
    }
  }

  private final List<Entry> entries = new ArrayList<>();
  private final Optional<FileStatus> root;

  /** Lists {@code path}, which may be a file or absent, without the entry {@code excluded}. */
  DirectoryListing(FileSystem fileSystem, Path path, Path excluded) throws IOException {
    this.root =
        fileSystem.exists(path) ? Optional.of(fileSystem.getFileStatus(path)) : Optional.empty();
    if (root.filter(FileStatus::isDirectory).isPresent()) {
      addChildren(fileSystem, new Entry(root.get(), "", -1), excluded);
    }
  }

  private void addChildren(FileSystem fileSystem, Entry parent, Path excluded) throws IOException {
    for (FileStatus child : Stream.of(fileSystem.listStatus(parent.getPath())).sorted().toList()) {
      if (!child.getPath().equals(excluded)) {
        Entry entry =
            new Entry(child, parent.suffix() + "/" + child.getPath().getName(), parent.depth() + 1);
        entries.add(entry);
        if (entry.isPartition()) {
          addChildren(fileSystem, entry, excluded);
        }
      }
    }
  }

  Optional<FileStatus> getRoot() {
    return root;
  }

  /** Returns each directory before its children. */
  Stream<Entry> streamEntries() {
    return entries.stream();
  }

  /** Returns the deepest partition directories of a layout with {@code columnCount} columns. */
  List<Entry> listPartitions(int columnCount) {
    return streamEntries()
        .filter(entry -> entry.isPartition() && entry.depth() == columnCount - 1)
        .toList();
  }

  List<FileStatus> listDataFiles() {
    return root.filter(FileStatus::isFile)
        .map(List::of)
        .orElseGet(() -> streamEntries().filter(Entry::isDataFile).map(Entry::status).toList());
  }
}
