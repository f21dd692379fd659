package dev.mortise.connectors.jdbc;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.connectors.jdbc.client.JdbcSession;
import dev.mortise.spi.Commit;
import dev.mortise.spi.MortiseException;
import java.io.IOException;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A target's prepared writes and their completion markers, stored in its {@link CommitTable}. */
final class PreparedWriteStore {
  private static final String PREPARED_CATEGORY = "prepared";
  private static final String COMPLETED_CATEGORY = "completed";
  private static final ObjectMapper JSON = new ObjectMapper();

  private final CommitTable commitTable;
  private final Map<Commit, PreparedWrite> writes = new LinkedHashMap<>();

  PreparedWriteStore(CommitTable commitTable) {
    this.commitTable = commitTable;
  }

  /** Loads the writes that earlier runs prepared and did not release. */
  void loadWrites(TargetTable target) throws IOException {
    for (String key : commitTable.listKeys(PREPARED_CATEGORY)) {
      JsonNode tree = JSON.readTree(commitTable.read(key).orElseThrow());
      if (tree.path("version").asInt() != PreparedWrite.VERSION) {
        throw MortiseException.runFailed(
            "a newer Mortise has prepared a commit to %s; run that version to complete it"
                .formatted(target));
      }
      PreparedWrite write = JSON.treeToValue(tree, PreparedWrite.class);
      writes.put(write.toCommit(), write);
    }
  }

  List<Commit> listCommits() {
    return List.copyOf(writes.keySet());
  }

  Set<String> listStagingTables() {
    return writes.values().stream().map(PreparedWrite::stagingTable).collect(toSet());
  }

  Optional<PreparedWrite> findWrite(Commit commit) {
    return Optional.ofNullable(writes.get(commit));
  }

  void saveWrite(PreparedWrite write) throws IOException {
    writes.put(write.toCommit(), write);
    commitTable.write(PREPARED_CATEGORY + "/" + write.commitId(), JSON.writeValueAsString(write));
  }

  /** Inserts the completion marker, which becomes visible when {@code transaction} commits. */
  void markCompleted(JdbcSession transaction, PreparedWrite write) throws SQLException {
    commitTable.insertEntry(
        transaction, COMPLETED_CATEGORY + "/" + write.commitId(), write.commitId());
  }

  boolean isCompleted(Commit commit) throws IOException {
    return commitTable.read(COMPLETED_CATEGORY + "/" + commit.id()).isPresent();
  }

  /** The marker is deleted last, since recovery would apply a write that has none again. */
  void deleteWrite(Commit commit) throws IOException {
    commitTable.delete(PREPARED_CATEGORY + "/" + commit.id());
    writes.remove(commit);
    commitTable.delete(COMPLETED_CATEGORY + "/" + commit.id());
  }

  /** Deletes the markers that an interrupted {@link #deleteWrite} left. Requires the table lock. */
  void deleteOrphanedMarkers() throws IOException {
    for (String key : commitTable.listKeys(COMPLETED_CATEGORY)) {
      if (writes.keySet().stream().noneMatch(commit -> key.endsWith(commit.id()))) {
        commitTable.delete(key);
      }
    }
  }
}
