package dev.mortise.connectors.jdbc;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.mortise.connectors.jdbc.client.WriteStatements;
import dev.mortise.spi.Commit;

/** The record of a prepared commit. Its JSON keys are a stored format. */
record PreparedWrite(
    @JsonProperty("version") int version,
    @JsonProperty("commitId") String commitId,
    @JsonProperty("commitLog") String commitLog,
    @JsonProperty("stagingTable") String stagingTable,
    @JsonProperty("statements") WriteStatements statements) {
  static final int VERSION = 1;

  static PreparedWrite of(Commit commit, String stagingTable, WriteStatements statements) {
    return new PreparedWrite(VERSION, commit.id(), commit.logLocation(), stagingTable, statements);
  }

  Commit toCommit() {
    return new Commit(commitId, commitLog);
  }
}
