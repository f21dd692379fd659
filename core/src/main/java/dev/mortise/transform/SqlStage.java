package dev.mortise.transform;

import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SqlFile;
import dev.mortise.spi.SqlQuery;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "sql", doc = "Runs a query in which stages are tables.")
public final class SqlStage implements Transform<SqlStage.Options> {
  public record Options(
      @Option(doc = "A Spark SQL query.") Optional<SqlQuery> query,
      @Option(doc = "A file that holds the query.") Optional<SqlFile> file) {
    public Options {
      if (query.isPresent() == file.isPresent()) {
        throw new OptionException("file", "it needs either 'query' or 'file'");
      }
    }
  }

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    return context.query(options.query().orElseGet(() -> options.file().orElseThrow().query()));
  }
}
