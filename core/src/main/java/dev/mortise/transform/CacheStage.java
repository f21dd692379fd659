package dev.mortise.transform;

import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "cache", doc = "Computes rows once and caches them for the rest of the run.")
public final class CacheStage implements Transform<CacheStage.Options> {
  public record Options(@Option(doc = "Stage to read.") Input input) {}

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    return cacheUntilEnd(context.rows(options.input()), context);
  }

  static Dataset<Row> cacheUntilEnd(Dataset<Row> rows, StageContext context) {
    // Caching plans the query, which may sample its inputs.
    if (!context.isDryRun()) {
      context.closeAtEnd(rows.persist()::unpersist);
    }
    return rows;
  }
}
