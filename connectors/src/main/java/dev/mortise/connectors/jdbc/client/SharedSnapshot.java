package dev.mortise.connectors.jdbc.client;

import java.io.Serializable;
import java.sql.SQLException;

/** A snapshot of a database that the connections of all tasks read. */
public interface SharedSnapshot {
  /** Imports the snapshot into a task's connection. */
  interface Importer extends Serializable {
    void importSnapshot(JdbcSession session) throws SQLException;
  }

  /**
   * Returns the importer for tasks that read {@code from}. The first call takes the snapshot, which
   * is valid until its connection is closed.
   */
  Importer exportSnapshot(BoundSql from) throws SQLException;

  /**
   * Returns whether every scan of a table of this JDBC {@code TABLE_TYPE} returns the same rows.
   */
  boolean isRepeatable(String tableType);
}
