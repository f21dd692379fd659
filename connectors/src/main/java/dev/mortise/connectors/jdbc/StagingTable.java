package dev.mortise.connectors.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.mortise.connectors.jdbc.client.BoundSql;
import dev.mortise.connectors.jdbc.client.ConnectionFactory;
import dev.mortise.connectors.jdbc.client.DatabaseTable;
import dev.mortise.connectors.jdbc.client.JdbcSession;
import dev.mortise.connectors.write.SchemaAdapter;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.StageContext;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF0;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The private table in a target's schema into which tasks load rows. Its columns are c0, c1 and so
 * on.
 */
final class StagingTable {
  private final JdbcSession session;
  private final DatabaseTable target;
  private final DatabaseTable table;
  private String attemptIds = "";

  StagingTable(JdbcSession session, DatabaseTable target) {
    this.session = session;
    this.target = target;
    this.table =
        target.withName(
            getNamePrefix(target)
                + HexFormat.of().toHexDigits(UUID.randomUUID().getLeastSignificantBits()));
  }

  /** Returns the name prefix of a target's staging tables and commit table. */
  static String getNamePrefix(DatabaseTable target) {
    return "mortise_"
        + HexFormat.of()
            .toHexDigits(
                UUID.nameUUIDFromBytes(target.getName().getBytes(UTF_8)).getLeastSignificantBits())
        + "_";
  }

  String getName() {
    return table.getName();
  }

  /**
   * Drops the staging tables of killed runs, except {@code retainedNames}. Requires the table lock.
   */
  void dropOrphanedTables(Set<String> retainedNames) throws SQLException {
    for (String name : target.listTablesInSchema(session, getNamePrefix(target) + "%").keySet()) {
      if (name.matches(getNamePrefix(target) + "\\p{XDigit}{16}")
          && !retainedNames.contains(name)) {
        dropTable(name);
      }
    }
  }

  String quoteColumn(int index) {
    return session.quoteIdentifier("c" + index);
  }

  /**
   * Uses the types of the target's columns, so that the final insert converts no value.
   *
   * @param extraTypes the types of further columns, which the target lacks
   */
  void createLikeTarget(List<String> columns, List<String> extraTypes) throws SQLException {
    String selectList =
        IntStream.range(0, columns.size())
            .mapToObj(index ->
                "t." + session.quoteIdentifier(columns.get(index)) + " AS " + quoteColumn(index))
            .collect(joining(", "));
    String options = session.getDialect().getTableOptions();
    if (extraTypes.isEmpty()) {
      createTable(
          "%s AS SELECT %s, 4000000000000000000 AS %s FROM %s t WHERE 1 = 0"
              .formatted(
                  options,
                  selectList,
                  session.quoteIdentifier("attempt"),
                  session.quoteTable(target)));
      return;
    }
    // MySQL copies NOT NULL, except through an outer join, and a deletion has NULL values.
    createTable(
        "%s AS SELECT %s FROM %s u LEFT JOIN %3$s t ON 1 = 0 WHERE 1 = 0"
            .formatted(options, selectList, session.quoteTable(target)));
    for (String definition : listDefinitions(columns.size(), extraTypes)) {
      session.execute("ALTER TABLE %s ADD %s".formatted(getQuotedName(), definition));
    }
  }

  void createWithTypes(List<String> types) throws SQLException {
    createTable(
        "(%s)%s"
            .formatted(
                String.join(", ", listDefinitions(0, types)),
                session.getDialect().getTableOptions()));
  }

  private List<String> listDefinitions(int firstIndex, List<String> types) {
    return Stream.concat(
            IntStream.range(0, types.size())
                .mapToObj(index -> quoteColumn(firstIndex + index) + " " + types.get(index)),
            Stream.of(session.quoteIdentifier("attempt") + " DECIMAL(19, 0)"))
        .toList();
  }

  String getQuotedName() {
    return session.quoteTable(table);
  }

  private void createTable(String definition) throws SQLException {
    session.getDialect().createPrivateTable(session, session.quoteTable(table), definition);
  }

  /** {@code rows} must belong to {@link StageContext#stockSpark}. */
  void loadRows(Dataset<Row> rows, int connectionCount) throws SQLException {
    ConnectionFactory connectionFactory = session.getFactory();
    String name = session.quoteTable(table);
    Column attempt =
        functions
            .udf((UDF0<Long>) () -> TaskContext.get().taskAttemptId(), DataTypes.LongType)
            .asNondeterministic()
            .apply();
    Dataset<Row> taggedRows =
        rows.coalesce(connectionCount)
            .toDF(
                IntStream.range(0, rows.columns().length)
                    .mapToObj(index -> "c" + index)
                    .toArray(String[]::new))
            .withColumn("attempt", attempt);
    StructType schema = taggedRows.schema();
    // Spark may run a task again after it has committed its rows, and returns one attempt's result.
    attemptIds =
        taggedRows
            .as(createJavaTimeEncoder(schema, rows.sparkSession()))
            .mapPartitions(
                (MapPartitionsFunction<Row, Long>)
                    partition -> {
                      try (JdbcSession taskSession = connectionFactory.connect()) {
                        taskSession.getDialect().loadRows(taskSession, name, schema, partition);
                      }
                      return List.of(TaskContext.get().taskAttemptId()).iterator();
                    },
                Encoders.LONG())
            .collectAsList()
            .stream()
            .map(id -> ", " + id)
            .collect(joining());
  }

  /** Gives the database the statistics to plan a join with the target. */
  void analyze() throws SQLException {
    session.getDialect().analyzeTable(session, getQuotedName());
  }

  /** The default encoder returns java.sql values, which depend on the JVM's zone and calendar. */
  private static Encoder<Row> createJavaTimeEncoder(StructType schema, SparkSession spark) {
    SparkSession javaTimeSession = spark.newSession();
    javaTimeSession.conf().set("spark.sql.datetime.java8API.enabled", true);
    return javaTimeSession.withActive(() -> Encoders.row(schema));
  }

  /** Returns a parenthesized query for the rows of each task's successful attempt. */
  String formatRowsQuery() {
    return "(SELECT * FROM %s WHERE %s IN (-1%s))"
        .formatted(session.quoteTable(table), session.quoteIdentifier("attempt"), attemptIds);
  }

  /** The database runs the check, since its types and collations define key equality. */
  void requireUniqueNonNullKeys(StructType schema, List<Integer> keyIndexes, String stageName)
      throws SQLException {
    for (int keyIndex : keyIndexes) {
      if (session.hasRows(
          "SELECT 1 FROM %s s WHERE %s IS NULL"
              .formatted(formatRowsQuery(), quoteColumn(keyIndex)))) {
        throw MortiseException.checkFailed(
            "stage '%s': the key column '%s' contains NULL, which matches no row in a database; replace or drop those rows first"
                .formatted(stageName, schema.fieldNames()[keyIndex]));
      }
    }
    String keyColumns = keyIndexes.stream().map(this::quoteColumn).collect(joining(", "));
    List<@Nullable String> duplicate =
        session.queryFirstRow(
            new BoundSql(
                "SELECT count(*), %s FROM %s s GROUP BY %1$s HAVING count(*) > 1"
                    .formatted(keyColumns, formatRowsQuery())));
    if (!duplicate.isEmpty()) {
      throw SchemaAdapter.createDuplicateKeyError(
          stageName,
          duplicate.stream().skip(1).map(String::valueOf).collect(joining(", ")),
          String.valueOf(duplicate.getFirst()));
    }
  }

  void dropTable(String name) throws SQLException {
    if (target.withName(name).exists(session)) {
      session.execute("DROP TABLE " + session.quoteTable(target.withName(name)));
    }
  }
}
