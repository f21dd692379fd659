package dev.mortise.connectors.jdbc;

import static java.util.stream.Collectors.joining;

import dev.mortise.connectors.jdbc.client.BoundSql;
import dev.mortise.connectors.jdbc.client.ColumnMapping;
import dev.mortise.connectors.jdbc.client.ConnectionFactory;
import dev.mortise.connectors.jdbc.client.FilterTranslator;
import dev.mortise.connectors.jdbc.client.JdbcSession;
import dev.mortise.connectors.jdbc.client.SharedSnapshot;
import dev.mortise.spi.StageContext;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.PrunedFilteredScan;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A table or a query as Spark's source. Spark applies every filter again, pushed down or not. */
final class JdbcRelation extends BaseRelation implements PrunedFilteredScan {
  /**
   * The parameters of the scan.
   *
   * @param from a table, or a parenthesized query with an alias
   * @param ranges conditions that partition the rows among tasks
   */
  record Source(
      BoundSql from, List<ColumnMapping> mappings, List<BoundSql> ranges, int fetchSize) {}

  private final Source source;
  private final ConnectionFactory connectionFactory;
  private final FilterTranslator filterTranslator;
  private final Optional<SharedSnapshot> snapshot;
  private final StageContext context;

  JdbcRelation(
      Source source,
      ConnectionFactory connectionFactory,
      FilterTranslator filterTranslator,
      Optional<SharedSnapshot> snapshot,
      StageContext context) {
    this.source = source;
    this.connectionFactory = connectionFactory;
    this.filterTranslator = filterTranslator;
    this.snapshot = snapshot;
    this.context = context;
  }

  @Override
  public SQLContext sqlContext() {
    return context.spark().sqlContext();
  }

  @Override
  public StructType schema() {
    return new StructType(
        source.mappings().stream()
            .map(column -> DataTypes.createStructField(column.name(), column.type(), true))
            .toArray(StructField[]::new));
  }

  @Override
  public RDD<Row> buildScan(String[] columnNames, Filter[] filters) {
    StructType schema = schema();
    List<ColumnMapping> selectedColumns =
        Stream.of(columnNames).map(name -> source.mappings().get(schema.fieldIndex(name))).toList();
    String selectList =
        selectedColumns.isEmpty()
            ? "1"
            : selectedColumns.stream().map(ColumnMapping::expression).collect(joining(", "));
    List<BoundSql> pushedFilters =
        Stream.of(filters).flatMap(filter -> filterTranslator.translate(filter).stream()).toList();
    List<BoundSql> queries =
        source.ranges().stream()
            .map(range ->
                BoundSql.join(
                    " AND ", Stream.concat(Stream.of(range), pushedFilters.stream()).toList()))
            .map(condition ->
                BoundSql.join(
                    " WHERE ",
                    List.of(source.from().wrap("SELECT " + selectList + " FROM ", ""), condition)))
            .toList();
    try {
      SharedSnapshot.Importer importer =
          snapshot.isPresent() ? snapshot.get().exportSnapshot(source.from()) : _ -> {};
      return JavaSparkContext.fromSparkContext(context.spark().sparkContext())
          .parallelize(IntStream.range(0, queries.size()).boxed().toList(), queries.size())
          .flatMap(
              new ScanTask(
                  context.name(),
                  connectionFactory,
                  importer,
                  queries,
                  selectedColumns,
                  source.fetchSize()))
          .rdd();
    } catch (SQLException e) {
      throw JdbcSession.createFailure(context.name(), e);
    }
  }
}
