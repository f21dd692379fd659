package dev.mortise.connectors.publish;

import com.fasterxml.jackson.databind.JsonNode;
import dev.mortise.spi.DirectoryCommitLog;
import dev.mortise.spi.DurableFiles;
import dev.mortise.spi.MortiseException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The hidden directory that holds a target's lock, staged files, journals and commit log. It is
 * beside the target, or inside a target that is a mount point.
 */
public final class StagingDirectory {
  private static final Logger LOG = LoggerFactory.getLogger(StagingDirectory.class);
  static final String SUFFIX = ".mortise";
  private static final String JOURNAL = "journal.json";
  private static final String COMPLETED = "completed";
  private static final String RUN_PREFIX = "run-";
  private static final int MAX_LINK_COUNT = 40;
  private static final String V1_COMMIT_PREFIX = "commit-";

  private final FileSystem fileSystem;
  private final Configuration hadoop;
  private final Path path;

  StagingDirectory(FileSystem fileSystem, Configuration hadoop, Path path) {
    this.fileSystem = fileSystem;
    this.hadoop = hadoop;
    this.path = path;
  }

  /** Returns the path of a target's staging directory. */
  static Path locate(Path target) {
    return isSameMount(target, target.getParent())
        ? getHiddenSibling(target, SUFFIX)
        : new Path(target, SUFFIX);
  }

  /** Returns false if two local directories are on different mounts, bind mounts included. */
  static boolean isSameMount(Path first, Path second) {
    Optional<java.nio.file.Path> directory =
        DurableFiles.toLocalPath(first).filter(Files::isDirectory);
    if (directory.isEmpty()) {
      return true;
    }
    // Linux compares the mounts of a rename before it looks for the file.
    String absentName = "." + UUID.randomUUID();
    try {
      Files.move(
          directory.get().resolve(absentName),
          DurableFiles.toLocalPath(second).orElseThrow().resolve(absentName),
          StandardCopyOption.ATOMIC_MOVE);
      return true;
    } catch (IOException e) {
      return !(e instanceof AtomicMoveNotSupportedException);
    }
  }

  /**
   * Resolves symbolic links, so that a local directory has one path and a link survives an
   * overwrite.
   */
  public static Path resolveLinks(Path qualified) {
    try {
      Optional<java.nio.file.Path> local = DurableFiles.toLocalPath(qualified);
      return local.isPresent()
          ? new Path("file", null, resolveLinks(local.get(), MAX_LINK_COUNT).toString())
          : qualified;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The canonical path leaves a dangling link, as between the two renames of an overwrite. */
  private static java.nio.file.Path resolveLinks(java.nio.file.Path path, int maxLinkCount)
      throws IOException {
    java.nio.file.Path canonical = path.toFile().getCanonicalFile().toPath();
    java.nio.file.Path existing = canonical;
    while (!Files.exists(existing, java.nio.file.LinkOption.NOFOLLOW_LINKS)) {
      existing = java.util.Objects.requireNonNull(existing.getParent());
    }
    return maxLinkCount > 0 && Files.isSymbolicLink(existing)
        ? resolveLinks(
            existing
                .resolveSibling(Files.readSymbolicLink(existing))
                .resolve(existing.relativize(canonical)),
            maxLinkCount - 1)
        : canonical;
  }

  public static Path getHiddenSibling(Path path, String suffix) {
    return new Path(path.getParent(), new Path(null, null, "./." + path.getName() + suffix));
  }

  /** Returns the target beside a staging directory. */
  static Path getTarget(Path stagingPath) {
    return new Path(stagingPath.toString().replaceFirst("/\\.([^/]*)\\.mortise$", "/$1"));
  }

  void requireNoIncompleteCommit(Path target) throws IOException {
    if (hasIncompleteCommit()) {
      throw MortiseException.runFailed(
          target
              + " has an incomplete commit; if the pipeline that writes it is not running, rerun"
              + " it to complete the commit");
    }
  }

  boolean hasIncompleteCommit() throws IOException {
    for (Path run : listRunDirectories()) {
      if (isIncomplete(run)) {
        return true;
      }
    }
    return false;
  }

  private boolean isIncomplete(Path run) throws IOException {
    if (!fileSystem.exists(new Path(run, JOURNAL)) || isCompleted(run)) {
      return false;
    }
    return switch (readJournal(run).orElse(null)) {
      case JournalV1 journal -> !journal.isCommitted(hadoop);
      // Only an incremental state has its decision in a database.
      case Journal journal ->
          !journal.commitLog().startsWith("jdbc ")
              && new DirectoryCommitLog(new Path(journal.commitLog()), hadoop)
                  .read(DirectoryCommitLog.getDecisionKey(journal.commitId()))
                  .isPresent();
      case null, default -> false;
    };
  }

  /** Lists entries by prefix. A process need not have access beside or above its own paths. */
  List<FileStatus> listAccessible(String prefix) throws IOException {
    try {
      return List.of(fileSystem.listStatus(path, entry -> entry.getName().startsWith(prefix)));
    } catch (FileNotFoundException
        | java.nio.file.AccessDeniedException
        | org.apache.hadoop.security.AccessControlException _) {
      return List.of();
    }
  }

  Path getPath() {
    return path;
  }

  Path getRunDirectory(String runId) {
    return new Path(path, RUN_PREFIX + runId);
  }

  static String getRunId(Path runDirectory) {
    return runDirectory.getName().substring(RUN_PREFIX.length());
  }

  List<Path> listRunDirectories() throws IOException {
    return listAccessible(RUN_PREFIX).stream().map(FileStatus::getPath).toList();
  }

  /** Returns a {@link Journal} or a {@link JournalV1}, if the run has written one. */
  Optional<Record> readJournal(Path run) throws IOException {
    Path file = new Path(run, JOURNAL);
    if (DurableFiles.isAbsent(fileSystem, file)) {
      return Optional.empty();
    }
    try (InputStream content = fileSystem.open(file)) {
      JsonNode tree = Journal.JSON.readTree(content);
      return Optional.of(
          switch (tree.path("version").asInt()) {
            case 1 -> Journal.JSON.treeToValue(tree, JournalV1.class);
            case Journal.VERSION -> Journal.JSON.treeToValue(tree, Journal.class);
            default ->
                throw MortiseException.runFailed(
                    file
                        + " was written by a newer Mortise; run that version to complete its"
                        + " commit");
          });
    } catch (FileNotFoundException _) {
      // A reader holds no lock, so the writer may just have released the commit.
      return Optional.empty();
    }
  }

  void writeJournal(Path run, Journal journal) throws IOException {
    DurableFiles.writeAtomically(
        fileSystem, new Path(run, JOURNAL), Journal.JSON.writeValueAsBytes(journal));
    DurableFiles.syncLocal(path);
    DurableFiles.syncLocal(path.getParent());
  }

  boolean isCompleted(Path run) throws IOException {
    return fileSystem.exists(new Path(run, COMPLETED));
  }

  void markCompleted(Path run) throws IOException {
    fileSystem.create(new Path(run, COMPLETED)).close();
  }

  boolean hasCheckpoint(Path run) throws IOException {
    return fileSystem.exists(new Path(run, Checkpoint.FILE_NAME));
  }

  void deleteRun(Path run) throws IOException {
    DurableFiles.delete(fileSystem, new Path(run, Checkpoint.FILE_NAME));
    // With its journal, a partly deleted run would look like one to complete.
    DurableFiles.delete(fileSystem, new Path(run, JOURNAL));
    DurableFiles.syncLocal(run);
    DurableFiles.delete(fileSystem, run);
  }

  /**
   * Undoes the uncommitted journals of version 1, and deletes every run with no journal and no
   * checkpoint. Returns whether it undid any.
   */
  boolean cleanUp(Consumer<JournalV1.TableChange> restoreTable) throws IOException {
    boolean hasRolledBack = false;
    for (Path run : listRunDirectories()) {
      Record journal = readJournal(run).orElse(null);
      if (journal instanceof JournalV1 old && !old.isCommitted(hadoop)) {
        LOG.warn("Rolling back the uncommitted version 1 journal in {}", run);
        old.undoMoves(fileSystem, run);
        hasRolledBack = true;
        Optional.ofNullable(old.table()).ifPresent(restoreTable);
      }
      if (!(journal instanceof Journal) && !hasCheckpoint(run)) {
        deleteRun(run);
      }
    }
    for (FileStatus commitFile : listAccessible(V1_COMMIT_PREFIX)) {
      JournalV1.deleteIfUnused(fileSystem, commitFile.getPath(), hadoop);
    }
    // A run that was killed while it wrote its decision leaves a .draft file.
    Path decisions = new Path(path, DirectoryCommitLog.getDecisionKey(""));
    if (fileSystem.exists(decisions)) {
      for (FileStatus draft :
          fileSystem.listStatus(decisions, file -> file.getName().endsWith(".draft"))) {
        DurableFiles.delete(fileSystem, draft.getPath());
      }
      DurableFiles.deleteIfEmpty(fileSystem, decisions);
    }
    return hasRolledBack;
  }
}
