package dev.mortise.connectors.jdbc.client;

import static java.util.stream.Collectors.joining;

import dev.mortise.spi.MortiseException;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** One connection to a database. */
public final class JdbcSession implements Closeable {
  private final Connection connection;
  private final ConnectionFactory factory;
  private final String quoteString;

  JdbcSession(Connection connection, ConnectionFactory factory) throws SQLException {
    this.connection = connection;
    this.factory = factory;
    this.quoteString = connection.getMetaData().getIdentifierQuoteString().strip();
  }

  /** Converts a database error into the failure of a stage. */
  public static MortiseException createFailure(String stageName, SQLException cause) {
    return new MortiseException(
        MortiseException.Kind.RUN_FAILED,
        "stage '%s': %s"
            .formatted(
                stageName, String.valueOf(cause.getMessage()).replaceAll("\\s*\n\\s*", "; ")),
        cause);
  }

  public ConnectionFactory getFactory() {
    return factory;
  }

  public Dialect getDialect() {
    return factory.getDialect();
  }

  public Connection getConnection() {
    return connection;
  }

  public String quoteIdentifier(String name) {
    return quoteString + name.replace(quoteString, quoteString + quoteString) + quoteString;
  }

  public String quoteTable(DatabaseTable table) {
    return table.parts().stream().map(this::quoteIdentifier).collect(joining("."));
  }

  /** The caller closes the statement. */
  public PreparedStatement prepareStatement(BoundSql sql) throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql.text());
    for (int index = 0; index < sql.values().size(); index++) {
      getDialect().bindValue(statement, index + 1, sql.values().get(index));
    }
    return statement;
  }

  /** Runs a statement, and returns the number of rows that it changed. */
  public long execute(String sql, Object... values) throws SQLException {
    if (values.length == 0) {
      try (Statement statement = connection.createStatement()) {
        statement.execute(sql);
        return Math.max(0, statement.getUpdateCount());
      }
    }
    try (PreparedStatement statement = prepareStatement(new BoundSql(sql, values))) {
      statement.execute();
      return Math.max(0, statement.getUpdateCount());
    }
  }

  /** Returns a query's first column as text. */
  public List<String> queryColumn(String sql, Object... values) throws SQLException {
    try (PreparedStatement statement = prepareStatement(new BoundSql(sql, values));
        ResultSet rows = statement.executeQuery()) {
      List<String> columnValues = new ArrayList<>();
      while (rows.next()) {
        columnValues.add(rows.getString(1));
      }
      return columnValues;
    }
  }

  /** Returns the values of a query's first row as text, or an empty list if it has no rows. */
  public List<@Nullable String> queryFirstRow(BoundSql sql) throws SQLException {
    try (PreparedStatement statement = prepareStatement(sql)) {
      statement.setMaxRows(1);
      try (ResultSet rows = statement.executeQuery()) {
        List<@Nullable String> values = new ArrayList<>();
        int columnCount = rows.next() ? rows.getMetaData().getColumnCount() : 0;
        for (int index = 1; index <= columnCount; index++) {
          values.add(rows.getString(index));
        }
        return values;
      }
    }
  }

  public boolean hasRows(String query) throws SQLException {
    return !queryFirstRow(new BoundSql(query)).isEmpty();
  }

  /** Returns the columns of a table, or of a parenthesized query with an alias. */
  public List<DatabaseColumn> describeColumns(BoundSql source) throws SQLException {
    try (PreparedStatement statement =
            prepareStatement(source.wrap("SELECT * FROM ", " WHERE 1 = 0"));
        ResultSet emptyResult = statement.executeQuery()) {
      ResultSetMetaData metadata = emptyResult.getMetaData();
      List<DatabaseColumn> columns = new ArrayList<>();
      for (int index = 1; index <= metadata.getColumnCount(); index++) {
        columns.add(
            new DatabaseColumn(
                metadata.getColumnLabel(index),
                String.valueOf(metadata.getColumnTypeName(index)).toLowerCase(Locale.ROOT),
                metadata.getColumnType(index),
                metadata.getPrecision(index),
                metadata.getScale(index),
                metadata.isSigned(index)));
      }
      return columns;
    }
  }

  /** Ends any open transaction without committing it. */
  public void rollBack() throws SQLException {
    if (!connection.isClosed() && !connection.getAutoCommit()) {
      connection.rollback();
      connection.setAutoCommit(true);
    }
  }

  public void commit() throws SQLException {
    connection.commit();
    connection.setAutoCommit(true);
  }

  @Override
  public void close() throws IOException {
    try (connection) {
      rollBack();
    } catch (SQLException e) {
      throw new IOException(e.getMessage(), e);
    }
  }
}
