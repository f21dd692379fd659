package dev.mortise.spark;

import dev.mortise.join.ClusterResources;
import dev.mortise.join.Setting;
import dev.mortise.join.SparkJoinSettings;
import dev.mortise.spark.adaptive.ZeroCostEvaluator;
import dev.mortise.spark.compat.SqlConfs;
import dev.mortise.spi.ByteSize;
import java.util.List;
import java.util.Optional;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.catalyst.optimizer.EliminateLimits;
import org.apache.spark.sql.execution.adaptive.AQEPropagateEmptyRelation;
import org.apache.spark.sql.internal.SQLConf;

/** The Spark settings that Mortise changes in a run's session so that it can plan the joins. */
public final class SessionTuner {
  /** Under AQE this rule can drop a limit that is still needed (SPARK-57956). */
  private static final String ELIMINATE_LIMITS = EliminateLimits.ruleName();

  /**
   * Spark compares its thresholds with compressed file sizes before execution, and with row bytes
   * during it.
   */
  private static final int FILE_TO_MEMORY_GROWTH = 10;

  private static final int ROWS_TO_TABLE_GROWTH = 3;

  private final SQLConf conf;

  private final ClusterResources cluster;
  private final List<String> notes;
  private final boolean splitsSkew;

  /** Changes the settings, and adds a note for each of the user's that it overrides. */
  SessionTuner(
      SQLConf conf,
      PlanningMode mode,
      SparkJoinSettings joinSettings,
      ClusterResources cluster,
      List<String> notes) {
    this.conf = conf;

    this.cluster = cluster;
    this.notes = notes;

    capSparkThreshold(joinSettings.broadcastThreshold(), FILE_TO_MEMORY_GROWTH);
    capSparkThreshold(joinSettings.adaptiveBroadcastThreshold(), ROWS_TO_TABLE_GROWTH);
    if (!mode.adaptive()) {
      SqlConfs.set(conf, SQLConf.ADAPTIVE_EXECUTION_ENABLED(), false);
    } else if (mode.hasJoinStages()) {
      forceEnable(SQLConf.ADAPTIVE_EXECUTION_ENABLED());
      forceEnable(SQLConf.SKEW_JOIN_ENABLED());
    }
    this.splitsSkew =
        conf.adaptiveExecutionEnabled() && (Boolean) conf.getConf(SQLConf.SKEW_JOIN_ENABLED());
    if (conf.adaptiveExecutionEnabled()) {
      configureAdaptiveExecution();
    }
  }

  boolean splitsSkew() {
    return splitsSkew;
  }

  /** Spark still plans some joins itself, and does not limit its threshold by available memory. */
  private void capSparkThreshold(Optional<Setting<Long>> threshold, int growth) {
    long cap = cluster.getBroadcastCapacity() / growth;
    threshold
        .filter(setting -> setting.value() > cap)
        .ifPresent(setting -> {
          conf.setConfString(setting.source(), Long.toString(cap));
          notes.add(
              "%s is capped at %s for joins that Spark plans itself, because only %s of memory is available for broadcasts"
                  .formatted(
                      setting.source(),
                      ByteSize.format(cap),
                      ByteSize.format(cluster.getBroadcastCapacity())));
        });
  }

  private void forceEnable(ConfigEntry<Object> flag) {
    if (!(Boolean) conf.getConf(flag)) {
      SqlConfs.set(conf, flag, true);
      notes.add(
          flag.key()
              + "=false is overridden for this run's joins; --no-adaptive disables the override");
    }
  }

  private void configureAdaptiveExecution() {
    SqlConfs.set(conf, SQLConf.SKEW_JOIN_ENABLED(), false);
    ConfigEntry<?> evaluator = SQLConf.ADAPTIVE_CUSTOM_COST_EVALUATOR_CLASS();
    if (conf.contains(evaluator.key())) {
      notes.add(
          evaluator.key()
              + " has no effect, because Mortise uses its own cost evaluator for adaptive plans");
    }
    SqlConfs.set(conf, evaluator, ZeroCostEvaluator.class.getName());
    ConfigEntry<?> excluded = SQLConf.ADAPTIVE_OPTIMIZER_EXCLUDED_RULES();
    String excludedByUser = conf.getConfString(excluded.key(), "");
    SqlConfs.set(
        conf,
        excluded,
        String.join(",", excludedByUser, ELIMINATE_LIMITS, AQEPropagateEmptyRelation.ruleName()));

    // Early patches of Spark 4.1 and 4.2 ignore this partitioning in a union of batches
    // (SPARK-59141).
    if (org.apache.spark.SparkBuildInfo.spark_version().matches("4\\.[12]\\..*")) {
      SqlConfs.setIfAbsent(conf, SQLConf.UNION_OUTPUT_PARTITIONING(), false);
    }
    // Otherwise a cached stage keeps hundreds of partitions, and its sinks write as many files.
    SqlConfs.setIfAbsent(conf, SQLConf.CAN_CHANGE_CACHED_PLAN_OUTPUT_PARTITIONING(), true);
    // A side that is measured first is broadcast too late for partition pruning to reuse.
    SqlConfs.setIfAbsent(conf, SQLConf.DYNAMIC_PARTITION_PRUNING_REUSE_BROADCAST_ONLY(), false);
  }
}
