package dev.mortise.connectors.publish;

import dev.mortise.spi.DurableFiles;
import dev.mortise.spi.MortiseException;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Applies a journal's renames and deletions. It is idempotent, also after a partial run. */
final class RenameExecutor {
  private RenameExecutor() {}

  static void apply(FileSystem fileSystem, Journal journal, Path runDirectory) throws IOException {
    if (DurableFiles.renamesAtomically(fileSystem)) {
      renameEntries(fileSystem, journal.moves(), runDirectory);
    } else {
      copyObjects(fileSystem, journal);
    }
  }

  private static void renameEntries(
      FileSystem fileSystem, List<Journal.Move> moves, Path runDirectory) throws IOException {
    Set<Path> changedDirectories = new HashSet<>();
    for (Journal.Move move : moves) {
      Path from = new Path(move.from());
      Path to = new Path(move.to());
      if (move.to().startsWith(runDirectory + "/")) {
        // Once the old entry is moved, its path may contain the new entry.
        if (!fileSystem.exists(to) && fileSystem.exists(from)) {
          DurableFiles.rename(fileSystem, from, to);
        }
      } else if (isPending(fileSystem, from, to)) {
        if (fileSystem.exists(to)) {
          deleteRecreatedDirectory(fileSystem, to, from);
        }
        DurableFiles.rename(fileSystem, from, to);
      }
      for (Path path : List.of(from, to)) {
        // A rename may have created partition directories above its destination.
        for (Path parent = path.getParent();
            changedDirectories.add(parent) && parent.getName().contains("="); ) {
          parent = parent.getParent();
        }
      }
    }
    for (Path directory : changedDirectories) {
      DurableFiles.syncLocal(directory);
    }
  }

  private static void copyObjects(FileSystem fileSystem, Journal journal) throws IOException {
    for (Journal.Move move : journal.moves()) {
      if (move.to().endsWith("/_SUCCESS") && fileSystem.exists(new Path(move.from()))) {
        DurableFiles.delete(fileSystem, new Path(move.to()));
      }
    }
    for (String file : journal.deletes()) {
      DurableFiles.delete(fileSystem, new Path(file));
    }
    for (Journal.Move move : journal.moves()) {
      Path from = new Path(move.from());
      Path to = new Path(move.to());
      if (isPending(fileSystem, from, to)) {
        // This is the old file of that name, or a copy whose original was not yet deleted.
        DurableFiles.delete(fileSystem, to);
        DurableFiles.rename(fileSystem, from, to);
      }
    }
    deleteEmptyPartitions(fileSystem, journal.deletes());
  }

  private static boolean isPending(FileSystem fileSystem, Path staged, Path published)
      throws IOException {
    if (!DurableFiles.isAbsent(fileSystem, staged)) {
      return true;
    }
    if (!fileSystem.exists(published) && !PartitionPaths.isHidden(published)) {
      throw new IOException("neither " + staged + " nor " + published + " exists");
    }
    return false;
  }

  /** Another program may have created the directory between the two renames. */
  static void deleteRecreatedDirectory(FileSystem fileSystem, Path directory, Path replacement)
      throws IOException {
    if (!DurableFiles.deleteIfEmpty(fileSystem, directory)) {
      throw MortiseException.runFailed(
          "cannot move %s to %s, which contains new files; move those files elsewhere"
              .formatted(replacement, directory));
    }
  }

  /** Removing a partition's files one by one leaves its directory behind. */
  static void deleteEmptyPartitions(FileSystem fileSystem, List<String> removedFiles)
      throws IOException {
    for (Path parent :
        removedFiles.stream().map(file -> new Path(file).getParent()).distinct().toList()) {
      Path directory = parent;
      while (directory.getName().contains("=")
          && DurableFiles.deleteIfEmpty(fileSystem, directory)) {
        directory = directory.getParent();
      }
    }
  }
}
