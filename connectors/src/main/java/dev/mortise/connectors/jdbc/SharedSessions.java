package dev.mortise.connectors.jdbc;

import dev.mortise.connectors.jdbc.client.JdbcSession;
import dev.mortise.connectors.jdbc.client.SharedSnapshot;
import dev.mortise.connectors.jdbc.dialect.Dialects;
import dev.mortise.spi.StageContext;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** The connections that all stages of a run share, one for each database and role. */
final class SharedSessions {
  enum Role {
    /** Keeps the snapshot that the sources read. */
    SNAPSHOT,
    /** Auto-commits each statement, and holds the locks on the sinks' tables. */
    CONTROL,
    /** Changes the tables of all sinks in one transaction. */
    TRANSACTION
  }

  private record Key(Database database, Role role) {}

  private final Map<Key, JdbcSession> sessions = new HashMap<>();
  private final Map<Database, SharedSnapshot> snapshots = new HashMap<>();

  private SharedSessions() {}

  static SharedSessions of(StageContext context) {
    return context.shared(SharedSessions.class, SharedSessions::new);
  }

  /** Connects on first use. The connection is closed when the run ends. */
  JdbcSession getSession(Database database, Role role, StageContext context) throws SQLException {
    Key key = new Key(database, role);
    JdbcSession session = sessions.get(key);
    if (session == null) {
      session = database.createConnectionFactory(context.spark()).connect();
      context.closeAtEnd(session);
      sessions.put(key, session);
    }
    return session;
  }

  /** Returns empty, without connecting, if the database has no shared snapshots. */
  Optional<SharedSnapshot> findSnapshot(Database database, StageContext context)
      throws SQLException {
    Optional<SharedSnapshot> snapshot = Optional.ofNullable(snapshots.get(database));
    if (snapshot.isEmpty()) {
      snapshot =
          Dialects.forUrl(database.url())
              .createSnapshot(() -> getSession(database, Role.SNAPSHOT, context));
      snapshot.ifPresent(created -> snapshots.put(database, created));
    }
    return snapshot;
  }
}
