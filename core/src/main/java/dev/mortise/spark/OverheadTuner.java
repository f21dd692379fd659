package dev.mortise.spark;

import dev.mortise.spark.compat.SqlConfs;
import java.util.Map;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.JobConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Removes fixed costs that every Spark query has, and that a run has no use for. */
public final class OverheadTuner {
  private static final Logger LOG = LoggerFactory.getLogger(OverheadTuner.class);

  private static final String DELTA_LOG_PARTITIONS = "spark.databricks.delta.snapshotPartitions";

  private OverheadTuner() {}

  /** Returns a tuned clone of {@code base}, with the settings that are not static. */
  static SparkSession cloneSession(SparkSession base, Map<String, String> settings) {
    SparkSession session = base.cloneSession();
    SQLConf conf = session.sessionState().conf();
    settings.forEach((key, value) -> {
      if (!SQLConf.isStaticConfigKey(key)) {
        conf.setConfString(key, value);
      }
    });
    SparkContext spark = base.sparkContext();
    // With a class loader for each session, generated code is compiled again for each run and
    // executor.
    SqlConfs.setIfAbsent(conf, SQLConf.ARTIFACTS_SESSION_ISOLATION_ENABLED(), false);
    if (spark.uiWebUrl().isEmpty() && !spark.isEventLogEnabled()) {
      SqlConfs.setIfAbsent(conf, SQLConf.UI_EXPLAIN_MODE(), "simple");
    }
    // Delta Lake replays even an empty log in 50 tasks.
    if (spark.isLocal() && !conf.contains(DELTA_LOG_PARTITIONS)) {
      conf.setConfString(DELTA_LOG_PARTITIONS, Integer.toString(spark.defaultParallelism()));
    }
    dropPropertySources(spark.hadoopConfiguration());
    // A session reads its isolation when it is created.
    return session.cloneSession();
  }

  /**
   * Each scan and write serializes the configuration, and Hadoop then compresses the name of each
   * property's source file separately. Only log messages use those names.
   */
  public static void dropPropertySources(Configuration hadoop) {
    // The first JobConf adds default resources, which reloads every configuration.
    var _ = new JobConf(false);
    var _ = hadoop.size();
    try {
      if (FieldUtils.readField(hadoop, "updatingResource", true) instanceof Map<?, ?> sources) {
        sources.clear();
      }
    } catch (IllegalAccessException | IllegalArgumentException e) {
      LOG.debug("This Hadoop version stores the sources of its properties elsewhere", e);
    }
  }
}
