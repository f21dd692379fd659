package dev.mortise.connectors.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mortise.connectors.jdbc.client.DatabaseTable;
import dev.mortise.connectors.jdbc.client.Dialect;
import dev.mortise.connectors.jdbc.client.JdbcSession;
import dev.mortise.spi.CommitLog;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.function.FailableFunction;

/**
 * A key-value table in a target's schema, which stores prepared writes, completion markers and
 * commit decisions. It exists only while it has rows.
 */
final class CommitTable implements CommitLog {
  /** Every database can store text of this length, so a value is split into parts of it. */
  private static final int PART_LENGTH = 1_000;

  private final JdbcSession session;
  private final DatabaseTable table;
  private final String quotedName;
  private final String location;
  private final String lockName;

  /** {@code session} must auto-commit, and holds the lock {@code lockName}. */
  CommitTable(JdbcSession session, DatabaseTable target, String lockName) throws SQLException {
    this.session = session;
    this.table = target.withName(StagingTable.getNamePrefix(target) + "commits");
    this.quotedName = session.quoteTable(table);
    this.location = "jdbc " + table.getLocation(session).replaceFirst("jdbc://[^/]*", "");
    this.lockName = lockName;
  }

  @Override
  public String getLocation() {
    return location;
  }

  @Override
  public void write(String key, String value) throws IOException {
    runWithSession(activeSession -> {
      if (!table.exists(activeSession)) {
        activeSession.execute(
            "CREATE TABLE %s (entry_key VARCHAR(100) NOT NULL, part_number INTEGER NOT NULL, entry_value VARCHAR(%d) NOT NULL, PRIMARY KEY (entry_key, part_number))%s"
                .formatted(quotedName, PART_LENGTH, activeSession.getDialect().getTableOptions()));
      }
      activeSession.getConnection().setAutoCommit(false);
      try {
        insertEntry(activeSession, key, value);
        activeSession.commit();
      } finally {
        activeSession.rollBack();
      }
      return key;
    });
  }

  /** Inserts an entry in {@code transaction}. Base64 is valid in every character set. */
  void insertEntry(JdbcSession transaction, String key, String value) throws SQLException {
    String encoded = Base64.getEncoder().encodeToString(value.getBytes(UTF_8));
    for (int start = 0; start < encoded.length(); start += PART_LENGTH) {
      transaction.execute(
          "INSERT INTO " + quotedName + " VALUES (?, ?, ?)",
          key,
          start / PART_LENGTH,
          encoded.substring(start, Math.min(encoded.length(), start + PART_LENGTH)));
    }
  }

  @Override
  public Optional<String> read(String key) throws IOException {
    List<String> parts =
        queryIfTableExists(
            "SELECT entry_value FROM " + quotedName + " WHERE entry_key = ? ORDER BY part_number",
            key);
    return parts.isEmpty()
        ? Optional.empty()
        : Optional.of(new String(Base64.getDecoder().decode(String.join("", parts)), UTF_8));
  }

  @Override
  public List<String> listKeys(String category) throws IOException {
    return queryIfTableExists(
        "SELECT entry_key FROM " + quotedName + " WHERE part_number = 0 AND entry_key LIKE ?",
        category + "/%");
  }

  private List<String> queryIfTableExists(String sql, String value) throws IOException {
    return runWithSession(activeSession ->
        table.exists(activeSession) ? activeSession.queryColumn(sql, value) : List.of());
  }

  @Override
  public void delete(String key) throws IOException {
    runWithSession(activeSession -> {
      if (table.exists(activeSession)) {
        activeSession.execute("DELETE FROM " + quotedName + " WHERE entry_key = ?", key);
      }
      return key;
    });
    dropIfEmpty();
  }

  /** Drops the table, unless it has rows or another run holds the target's lock. */
  void dropIfEmpty() throws IOException {
    runWithSession(activeSession -> {
      if (table.exists(activeSession)
          && activeSession.getDialect().tryLock(activeSession, lockName) != Dialect.LockResult.BUSY
          && !activeSession.hasRows("SELECT 1 FROM " + quotedName)) {
        activeSession.execute("DROP TABLE " + quotedName);
      }
      return table;
    });
  }

  /** Reconnects if needed, since a decision is deleted after the run's connections are closed. */
  private <T> T runWithSession(FailableFunction<JdbcSession, T, SQLException> action)
      throws IOException {
    try {
      if (!session.getConnection().isClosed()) {
        return action.apply(session);
      }
      try (JdbcSession newSession = session.getFactory().connect()) {
        return action.apply(newSession);
      }
    } catch (SQLException e) {
      throw new IOException(e.getMessage(), e);
    }
  }
}
