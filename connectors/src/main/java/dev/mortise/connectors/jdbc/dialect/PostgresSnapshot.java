package dev.mortise.connectors.jdbc.dialect;

import dev.mortise.connectors.jdbc.client.BoundSql;
import dev.mortise.connectors.jdbc.client.JdbcSession;
import dev.mortise.connectors.jdbc.client.SharedSnapshot;
import dev.mortise.spi.SourceChangedException;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * An exported PostgreSQL snapshot. Its connection holds no table lock: a task would queue behind
 * any session that waits for such a lock, and the run would deadlock.
 */
final class PostgresSnapshot implements SharedSnapshot {
  private static final String SET_READ_ONLY_SQL =
      "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY";

  /**
   * Finds a locked table whose current file differs from that in the snapshot. TRUNCATE and other
   * rewrites replace the file, and the snapshot then sees no rows in it.
   */
  private static final String FIND_REWRITTEN_TABLES_SQL =
      """
      SELECT object.identity
      FROM pg_locks LEFT JOIN pg_class c ON c.oid = relation, pg_identify_object('pg_class'::regclass, relation, 0) object
      WHERE pid = pg_backend_pid() AND locktype = 'relation' AND object.type IN ('table', 'materialized view')
        AND c.relfilenode IS DISTINCT FROM 0 AND c.relfilenode IS DISTINCT FROM pg_relation_filenode(relation)
      """;

  private final JdbcSession session;
  private @Nullable String id;

  PostgresSnapshot(JdbcSession session) {
    this.session = session;
  }

  @Override
  public synchronized Importer exportSnapshot(BoundSql from) throws SQLException {
    if (id == null) {
      // Each source has already queried its columns, and so has waited for a reload in progress.

      session.getConnection().setAutoCommit(false);
      session.execute(SET_READ_ONLY_SQL);
      session.execute("SET LOCAL idle_in_transaction_session_timeout = 0");
      id = session.queryColumn("SELECT pg_export_snapshot()").getFirst();
    }
    String snapshotId = id;
    return taskSession -> {
      taskSession.execute(SET_READ_ONLY_SQL + "; SET TRANSACTION SNAPSHOT '" + snapshotId + "'");
      // This acquires the locks that block rewrites of the tables until the task ends.
      taskSession.queryFirstRow(from.wrap("SELECT 1 FROM ", " LIMIT 0"));
      for (String table : taskSession.queryColumn(FIND_REWRITTEN_TABLES_SQL)) {
        throw new SourceChangedException(table + " was truncated or rewritten during the run");
      }
    };
  }

  /** A view may call now() or random(). */
  @Override
  public boolean isRepeatable(String tableType) {
    return tableType.matches("(PARTITIONED )?TABLE|MATERIALIZED VIEW");
  }
}
