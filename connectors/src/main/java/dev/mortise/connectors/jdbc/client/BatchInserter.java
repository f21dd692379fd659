package dev.mortise.connectors.jdbc.client;

import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/** Inserts rows through a prepared statement, in one transaction. */
final class BatchInserter {
  private static final int BATCH_ROW_COUNT = 5_000;

  private BatchInserter() {}

  static void insertRows(
      JdbcSession session, String quotedName, StructType schema, Iterator<Row> rows)
      throws SQLException {
    session.getConnection().setAutoCommit(false);
    List<DatabaseColumn> columns = session.describeColumns(new BoundSql(quotedName));
    try (PreparedStatement insert =
        session
            .getConnection()
            .prepareStatement(
                "INSERT INTO %s VALUES (?%s)"
                    .formatted(quotedName, ", ?".repeat(schema.size() - 1)))) {
      for (long rowCount = 1; rows.hasNext(); rowCount++) {
        Row row = rows.next();
        for (int index = 0; index < row.size(); index++) {
          if (row.isNullAt(index)) {
            insert.setNull(index + 1, columns.get(index).jdbcType());
          } else {
            session.getDialect().bindValue(insert, index + 1, row.get(index));
          }
        }
        insert.addBatch();
        if (rowCount % BATCH_ROW_COUNT == 0 || !rows.hasNext()) {
          insert.executeBatch();
        }
      }
    }
    session.commit();
  }
}
