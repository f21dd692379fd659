package dev.mortise.connectors.jdbc;

import dev.mortise.connectors.jdbc.client.BoundSql;
import dev.mortise.connectors.jdbc.client.ColumnMapping;
import dev.mortise.connectors.jdbc.client.ConnectionFactory;
import dev.mortise.connectors.jdbc.client.JdbcSession;
import dev.mortise.connectors.jdbc.client.SharedSnapshot;
import dev.mortise.spi.MortiseException;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/** Runs the query of one partition, and streams its rows. */
final class ScanTask implements FlatMapFunction<Integer, Row> {
  private static final long serialVersionUID = 1;

  private final String stageName;
  private final ConnectionFactory connectionFactory;
  private final SharedSnapshot.Importer snapshotImporter;
  private final List<BoundSql> queries;
  private final List<ColumnMapping> columns;
  private final int fetchSize;

  ScanTask(
      String stageName,
      ConnectionFactory connectionFactory,
      SharedSnapshot.Importer snapshotImporter,
      List<BoundSql> queries,
      List<ColumnMapping> columns,
      int fetchSize) {
    this.stageName = stageName;
    this.connectionFactory = connectionFactory;
    this.snapshotImporter = snapshotImporter;
    this.queries = queries;
    this.columns = columns;
    this.fetchSize = fetchSize;
  }

  @Override
  public Iterator<Row> call(Integer partitionIndex) {
    try {
      JdbcSession session = connectionFactory.connect();
      TaskContext.get()
          .addTaskCompletionListener((TaskCompletionListener) _ -> IOUtils.closeQuietly(session));
      // A driver streams rows only within a transaction.
      session.getConnection().setAutoCommit(false);
      snapshotImporter.importSnapshot(session);
      PreparedStatement statement = session.prepareStatement(queries.get(partitionIndex));
      statement.setFetchSize(fetchSize);
      ResultSet rows = statement.executeQuery();
      return Stream.generate(() -> readNextRow(rows))
          .takeWhile(Optional::isPresent)
          .map(Optional::orElseThrow)
          .iterator();
    } catch (SQLException e) {
      throw JdbcSession.createFailure(stageName, e);
    }
  }

  private Optional<Row> readNextRow(ResultSet rows) {
    try {
      if (TaskContext.get().isInterrupted()) {
        throw new TaskKilledException();
      }
      if (!rows.next()) {
        return Optional.empty();
      }
    } catch (SQLException e) {
      throw JdbcSession.createFailure(stageName, e);
    }
    @Nullable Object[] values = new Object[columns.size()];
    for (int index = 0; index < values.length; index++) {
      try {
        values[index] = columns.get(index).reader().read(rows, index + 1);
      } catch (SQLException e) {
        throw MortiseException.runFailed(
            "stage '%s': column '%s' %s"
                .formatted(stageName, columns.get(index).name(), e.getMessage()));
      }
    }
    return Optional.of(RowFactory.create(values));
  }
}
