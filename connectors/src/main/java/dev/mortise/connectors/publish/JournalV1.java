package dev.mortise.connectors.publish;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.mortise.spi.DurableFiles;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * A journal of version 1. Its changes were made before the commit, so they are undone unless the
 * commit file exists.
 */
public record JournalV1(
    @JsonProperty("version") int version,
    @JsonProperty("commitFile") String commitFile,
    @JsonProperty("moves") List<Journal.Move> moves,
    @JsonProperty("table") @Nullable TableChange table) {
  /**
   * Commits to a table.
   *
   * @param previousVersion the version to restore, or null for a table that had no data
   * @param commitMarker the metadata that the commits carry
   */
  public record TableChange(
      @JsonProperty("before") @Nullable String previousVersion,
      @JsonProperty("mark") String commitMarker) {}

  boolean isCommitted(Configuration hadoop) throws IOException {
    Path file = new Path(commitFile);
    return !DurableFiles.isAbsent(file.getFileSystem(hadoop), file);
  }

  /** Idempotent, also after a partial run of the moves or of this method. */
  void undoMoves(FileSystem fileSystem, Path runDirectory) throws IOException {
    Map<String, String> destinations =
        moves.stream().collect(Collectors.toMap(Journal.Move::from, Journal.Move::to));
    for (Journal.Move move : moves.reversed()) {
      Path from = new Path(move.from());
      Path to = new Path(move.to());
      boolean bothExist = fileSystem.exists(to) && fileSystem.exists(from);
      if (bothExist && !DurableFiles.renamesAtomically(fileSystem)) {
        // A copy whose original was not yet deleted, unless it is the old file of that name.
        String replaced = destinations.get(to.toString());
        if (replaced == null || fileSystem.exists(new Path(replaced))) {
          DurableFiles.delete(fileSystem, to);
        }
      } else if (bothExist && to.toString().startsWith(runDirectory + "/")) {
        RenameExecutor.deleteRecreatedDirectory(fileSystem, from, to);
      }
      if (!fileSystem.exists(from) && fileSystem.exists(to)) {
        DurableFiles.rename(fileSystem, to, from);
      }
    }
    if (!DurableFiles.renamesAtomically(fileSystem)) {
      RenameExecutor.deleteEmptyPartitions(
          fileSystem, moves.stream().map(Journal.Move::to).toList());
    }
  }

  /** Deletes a commit file once none of the journals that it lists exists. */
  static void deleteIfUnused(FileSystem fileSystem, Path commitFile, Configuration hadoop)
      throws IOException {
    try (InputStream content = fileSystem.open(commitFile)) {
      for (Path journal :
          new String(content.readAllBytes(), UTF_8).lines().map(Path::new).toList()) {
        if (!DurableFiles.isAbsent(journal.getFileSystem(hadoop), journal)) {
          return;
        }
      }
    }
    DurableFiles.delete(fileSystem, commitFile);
  }
}
