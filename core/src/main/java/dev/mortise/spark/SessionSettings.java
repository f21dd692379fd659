package dev.mortise.spark;

import dev.mortise.join.ClusterResources;
import dev.mortise.join.Setting;
import dev.mortise.join.SparkJoinSettings;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/** Reads what the planner needs from a session's settings. */
final class SessionSettings {
  private static final Pattern LOCAL_THREADS = Pattern.compile("local\\[(\\d+).*");

  /** The heap that Spark reserves before it applies spark.memory.fraction. */
  private static final long RESERVED_HEAP_BYTES = 300L << 20;

  private SessionSettings() {}

  static SparkJoinSettings readJoinSettings(SQLConf conf) {
    return new SparkJoinSettings(
        findExplicit(conf, SQLConf.AUTO_BROADCASTJOIN_THRESHOLD(), Long.class),
        findExplicit(conf, SQLConf.ADAPTIVE_AUTO_BROADCASTJOIN_THRESHOLD(), Long.class),
        findExplicit(conf, SQLConf.ADAPTIVE_MAX_SHUFFLE_HASH_JOIN_LOCAL_MAP_THRESHOLD(), Long.class)
            .or(() ->
                findExplicit(conf, SQLConf.PREFER_SORTMERGEJOIN(), Boolean.class)
                    .filter(Setting::value)
                    .map(prefer -> new Setting<>(0L, prefer.source()))),
        findExplicit(conf, SQLConf.SKEW_JOIN_SKEWED_PARTITION_FACTOR(), Double.class),
        findExplicit(conf, SQLConf.SKEW_JOIN_SKEWED_PARTITION_THRESHOLD(), Long.class),
        findExplicit(conf, SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES(), Long.class),
        findExplicit(conf, SQLConf.ADAPTIVE_FORCE_OPTIMIZE_SKEWED_JOIN(), Boolean.class));
  }

  private static <T> Optional<Setting<T>> findExplicit(
      SQLConf conf, ConfigEntry<?> entry, Class<T> type) {
    if (!conf.contains(entry.key())) {
      return Optional.empty();
    }
    Object value = conf.getConf(entry);
    return Optional.of(
        new Setting<>(
            type.cast(value instanceof Option<?> some ? some.get() : value), entry.key()));
  }

  static ClusterResources readClusterResources(SparkContext spark, boolean isNative) {
    SparkConf conf = spark.getConf();
    long driverHeap = Runtime.getRuntime().maxMemory();
    long resultLimit = conf.getSizeAsBytes("spark.driver.maxResultSize", "1g");
    int executors = 1;
    long executorHeap = driverHeap;
    Matcher threads = LOCAL_THREADS.matcher(spark.master());
    int slots =
        threads.matches()
            ? Integer.parseInt(threads.group(1))
            : Runtime.getRuntime().availableProcessors();
    int cores = spark.defaultParallelism();
    if (!spark.isLocal()) {
      // Executors may still be starting, so the requested count is a lower bound.
      int running = spark.statusTracker().getExecutorInfos().length - 1;
      executors = Math.max(Math.max(1, running), conf.getInt("spark.executor.instances", 1));
      executorHeap = (long) spark.executorMemory() << 20;
      slots = conf.getInt("spark.executor.cores", Math.max(1, cores / executors));
      cores = Math.max(cores, executors * slots);
    }
    double executionBytes =
        (executorHeap - RESERVED_HEAP_BYTES) * conf.getDouble("spark.memory.fraction", 0.6);
    return new ClusterResources(
        cores,
        executors,
        driverHeap,
        executorHeap,
        resultLimit > 0 ? resultLimit : Long.MAX_VALUE,
        (long) (executionBytes / slots),
        isNative ? conf.getSizeAsBytes("spark.memory.offHeap.size", "0") / slots : 0);
  }
}
