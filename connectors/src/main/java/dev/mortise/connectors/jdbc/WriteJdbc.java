package dev.mortise.connectors.jdbc;

import dev.mortise.connectors.jdbc.SharedSessions.Role;
import dev.mortise.connectors.jdbc.client.DatabaseTable;
import dev.mortise.connectors.jdbc.client.JdbcSession;
import dev.mortise.connectors.table.TableWriteOptions;
import dev.mortise.connectors.write.MergeOptions;
import dev.mortise.connectors.write.TableMode;
import dev.mortise.spi.DatabaseSql;
import dev.mortise.spi.Destination;
import dev.mortise.spi.EmptyOverwrite;
import dev.mortise.spi.Inline;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.Sink;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.types.StructType;

@StageType(
    name = "write-jdbc",
    doc = "Writes a database's table, through a staging table and one transaction.")
public final class WriteJdbc implements Sink<WriteJdbc.Options> {
  public record Options(
      @Option(doc = "Stage to write.") Input input,
      @Inline Database database,
      @Option(doc = "The table, as name or schema.name. It is created if it is missing.")
          DatabaseTable table,
      @Option(doc = "How to treat the table's existing rows.") TableMode mode,
      @Option(doc = "For an upsert, the columns that identify a row.") List<String> keys,
      @Inline MergeOptions merge,
      @Option(
              doc =
                  "For an overwrite, a predicate in the database's SQL for the rows to replace."
                      + " Every input row must satisfy it.")
          Optional<DatabaseSql> replaceWhere,
      @Option(doc = "What to do with columns that the table lacks.", orElse = "fail")
          TableWriteOptions.NewColumns newColumns,
      @Option(doc = "The maximum number of concurrent connections.", orElse = "8") int connections,
      @Option(doc = EmptyOverwrite.OPTION_DOC, orElse = "false") boolean allowEmpty) {
    public Options {
      mode.checkKeys(keys);
      merge.checkMode(mode, keys);
      if (replaceWhere.isPresent() && mode != TableMode.OVERWRITE) {
        throw new OptionException(
            "replace-where", "'replace-where' applies only to mode: overwrite");
      }
      if (connections < 1) {
        throw new OptionException("connections", "'connections' must be at least 1");
      }
    }
  }

  /** The locations of the tables that the run's sinks write. */
  private static final class WrittenTables {
    final Set<String> locations = new HashSet<>();
  }

  @Override
  public Destination open(Options options, StageContext context) {
    SharedSessions sessions = SharedSessions.of(context);
    try {
      JdbcSession control = sessions.getSession(options.database(), Role.CONTROL, context);
      JdbcSession transaction = sessions.getSession(options.database(), Role.TRANSACTION, context);
      TargetTable target = new TargetTable(control, options.table(), options.keys());
      if (!context
          .shared(WrittenTables.class, WrittenTables::new)
          .locations
          .add(target.getLocation())) {
        throw new OptionException(
            "table", "another sink also writes " + target + "; union their rows first");
      }
      return new JdbcDestination(options, target, control, transaction, context);
    } catch (SQLException e) {
      throw JdbcSession.createFailure(context.name(), e);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void validate(Options options, StructType schema, StageContext context) {
    open(options, context).check(schema);
  }
}
