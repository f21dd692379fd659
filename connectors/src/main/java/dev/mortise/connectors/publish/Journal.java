package dev.mortise.connectors.publish;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.spi.Commit;
import java.io.IOException;
import java.util.List;
import org.apache.hadoop.fs.Path;

/**
 * The actions that complete one target's part of a commit. It is stored before the commit is
 * decided, so the JSON keys are a stored format.
 *
 * @param moves renames, in order
 * @param deletes on an object store, the old files that no move replaces
 * @param table the write plan of a Delta or Iceberg sink, or JSON null
 */
public record Journal(
    @JsonProperty("version") int version,
    @JsonProperty("commitId") String commitId,
    @JsonProperty("commitLog") String commitLog,
    @JsonProperty("moves") List<Move> moves,
    @JsonProperty("deletes") List<String> deletes,
    @JsonProperty("table") JsonNode table) {
  static final int VERSION = 2;
  static final ObjectMapper JSON = new ObjectMapper();

  /** One rename. */
  public record Move(@JsonProperty("from") String from, @JsonProperty("to") String to) {}

  static Journal forFiles(Commit commit, List<Move> moves, List<String> deletes) {
    return new Journal(VERSION, commit.id(), commit.logLocation(), moves, deletes, JSON.nullNode());
  }

  public static Journal forTable(Commit commit, Record write) {
    return new Journal(
        VERSION, commit.id(), commit.logLocation(), List.of(), List.of(), JSON.valueToTree(write));
  }

  public <T extends Record> T parseTableWrite(Class<T> type) throws IOException {
    if (table.isNull()) {
      throw new IOException(
          "commit " + commitId + " belongs to a file sink; run the pipeline that has that sink");
    }
    return JSON.treeToValue(table, type);
  }

  /** Returns the moves that publish an entry of the run directory, wherever that was. */
  List<Move> listStagedMoves(Path run) {
    return moves.stream().filter(move -> move.from().contains("/" + run.getName() + "/")).toList();
  }

  Commit toCommit() {
    return new Commit(commitId, commitLog);
  }
}
