package dev.mortise.spark.sql;

import dev.mortise.spark.compat.Plans;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.CommandExecutionMode;
import org.apache.spark.sql.internal.SessionState;

/** Loads tables from a session's catalogs. */
public final class CatalogTables {
  private CatalogTables() {}

  /**
   * Resolves {@code quotedName} as SQL does. Returns empty for a view, and throws Spark's
   * AnalysisException if nothing has that name.
   */
  public static Optional<Table> loadTable(SparkSession spark, String quotedName) {
    SessionState state = Plans.toClassic(spark).sessionState();
    // CatalogManager and the constructor of UnresolvedTableOrView are not binary compatible between
    // Spark 4.1 and 4.3, so the parser creates that node. The statement is never executed.
    LogicalPlan unresolved;
    try {
      unresolved = state.sqlParser().parsePlan("DESCRIBE TABLE " + quotedName).children().head();
    } catch (ParseException e) {
      throw new IllegalArgumentException("invalid table name: " + quotedName, e);
    }
    return state.executePlan(unresolved, CommandExecutionMode.SKIP()).analyzed()
            instanceof ResolvedTable resolved
        ? Optional.of(resolved.table())
        : Optional.empty();
  }
}
