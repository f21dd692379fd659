package dev.mortise.spark;

import static dev.mortise.spark.compat.Scala.list;

import dev.mortise.join.ClusterResources;
import dev.mortise.spark.compat.SqlConfs;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.InMemoryFileIndex;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Derives the settings of a query that reads thousands of columns or files, except those that the
 * user has set. Compiling a projection takes quadratic time in its columns, and Spark's Parquet
 * reader allocates a whole batch for each column. Spark gives a task at most 32 files, however
 * small.
 */
final class SourceTuner {
  private static final int MAX_COMPILED_COLUMN_COUNT = 1_500;
  private static final int VALUES_PER_BATCH = 4_000_000;

  /** A task reads at most this many files, so that its list of them stays small. */
  private static final int MAX_FILES_PER_TASK = 1_000;

  private final SQLConf conf;
  private final int targetTaskCount;
  private final boolean derivesOpenCost;
  private final boolean derivesCodegenMode;
  private final boolean derivesBatchSize;

  SourceTuner(SQLConf conf, ClusterResources cluster) {
    this.targetTaskCount = cluster.getTargetTaskCount();
    this.derivesOpenCost = !conf.contains(SQLConf.FILES_OPEN_COST_IN_BYTES().key());
    this.conf = conf;
    this.derivesCodegenMode = !conf.contains(SQLConf.CODEGEN_FACTORY_MODE().key());
    this.derivesBatchSize = !conf.contains(SQLConf.PARQUET_VECTORIZED_READER_BATCH_SIZE().key());
  }

  void tuneQuery(LogicalPlan query) {
    tuneForColumns(query);
    if (derivesOpenCost) {
      tuneForFiles(query);
    }
  }

  /**
   * Lowers the cost that Spark adds for each file, until that cost alone fills only the target
   * number of tasks.
   */
  private void tuneForFiles(LogicalPlan query) {
    int fileCount =
        list(query.collectLeaves()).stream()
            .mapToInt(SourceTuner::countListedFiles)
            .max()
            .orElse(0);
    long openCost =
        conf.filesMaxPartitionBytes()
            / Math.clamp(fileCount / targetTaskCount, 1, MAX_FILES_PER_TASK);
    SqlConfs.setOrUnset(conf, SQLConf.FILES_OPEN_COST_IN_BYTES(), Optional.empty());
    SqlConfs.setOrUnset(
        conf,
        SQLConf.FILES_OPEN_COST_IN_BYTES(),
        Optional.of(openCost)
            .filter(cost -> fileCount > MAX_FILES_PER_TASK && cost < conf.filesOpenCostInBytes()));
  }

  private static int countListedFiles(LogicalPlan source) {
    return source instanceof LogicalRelation files
            && files.relation() instanceof HadoopFsRelation relation
            && relation.location() instanceof InMemoryFileIndex index
        ? index.leafFiles().size()
        : 0;
  }

  private void tuneForColumns(LogicalPlan query) {
    Optional<Integer> columnCount =
        list(query.collectLeaves()).stream()
            .map(source -> source.output().size())
            .max(Integer::compare)
            .filter(count -> count > MAX_COMPILED_COLUMN_COUNT);
    if (derivesCodegenMode) {
      SqlConfs.setOrUnset(conf, SQLConf.CODEGEN_FACTORY_MODE(), columnCount.map(_ -> "NO_CODEGEN"));
    }
    if (derivesBatchSize) {
      SqlConfs.setOrUnset(
          conf,
          SQLConf.PARQUET_VECTORIZED_READER_BATCH_SIZE(),
          columnCount.map(count -> Math.ceilDiv(VALUES_PER_BATCH, count)));
    }
  }
}
