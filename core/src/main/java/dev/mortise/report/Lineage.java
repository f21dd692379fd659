package dev.mortise.report;

import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.types.StructType;

/**
 * The column lineage of each sink.
 *
 * @param schemas the schemas of the sources and sinks, by stage name
 */
public record Lineage(Map<String, StructType> schemas, Map<String, SinkLineage> sinks) {
  /**
   * A source's column.
   *
   * @param isIdentity whether its values reach the sink untransformed
   */
  public record Origin(String stage, String column, boolean isIdentity) {}

  /**
   * One sink's lineage.
   *
   * @param indirectOrigins by operation (JOIN, FILTER, GROUP_BY, SORT or WINDOW), the columns that
   *     determine the output rows
   */
  public record SinkLineage(
      Map<String, Set<Origin>> originsByColumn, Map<String, Set<Origin>> indirectOrigins) {}
}
