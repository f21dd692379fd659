package dev.mortise.spark;

import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.FunctionRegistry;
import org.apache.spark.sql.catalyst.analysis.SimpleAnalyzer;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.parser.CatalystSqlParser;
import org.apache.spark.sql.execution.datasources.DataSource;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Loads Spark's scheduler, optimizer and code generator on a background thread. In a new JVM that
 * takes seconds, which would otherwise delay the run.
 */
public final class WarmUp {
  private static final Logger LOG = LoggerFactory.getLogger(WarmUp.class);
  private static final AtomicBoolean STARTED = new AtomicBoolean();

  private WarmUp() {}

  /** Loads what needs no session, while the caller starts Spark. */
  public static void startWithoutSession() {
    // Its initializer and those of Spark's core depend on each other, so two threads could deadlock
    // in them.
    SQLConf conf = SQLConf.get().clone();
    // Without a configuration of its own, the thread would wait for the lock of SparkContext's
    // constructor.
    startThread(() ->
        SQLConf.withExistingConf(
            conf,
            () -> {
              var _ = FunctionRegistry.builtin();
              var _ = new ParquetMetadataConverter();
              var _ = DataSource.lookupDataSource("parquet", conf);
              return SimpleAnalyzer.execute(
                  new CatalystSqlParser()
                      .parsePlan("SELECT a, count(*) FROM VALUES (1) t(a) GROUP BY a"));
            }));
  }

  static void start(SparkSession base) {
    if (STARTED.compareAndSet(false, true)) {
      startThread(() -> load(base));
    }
  }

  private static void startThread(Runnable task) {
    Thread.ofPlatform()
        .name("mortise-warm-up")
        .daemon()
        .uncaughtExceptionHandler((_, e) -> LOG.debug("The run ended before the warm-up did", e))
        .start(task);
  }

  private static void load(SparkSession base) {
    if (base.sparkContext().isLocal()) {
      JavaSparkContext.fromSparkContext(base.sparkContext()).parallelize(List.of(1), 1).count();
    }
    UnsafeProjection.create(new DataType[] {DataTypes.StringType, DataTypes.LongType});
    Dataset<Row> numbers = base.newSession().range(1).toDF();
    numbers.join(numbers, "id").queryExecution().executedPlan();
  }
}
