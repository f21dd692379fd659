package dev.mortise.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.join.ClusterResources;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.internal.SQLConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SourceTunerTest {
  private static final int FILE_COUNT = 1_280;

  @TempDir Path directory;

  @Test
  void packsSmallFilesIntoFewTasksUnlessOpenCostIsSet() throws IOException {
    Path files = Files.createDirectory(directory.resolve("files"));
    Oracle.writeParquet("SELECT 1 AS n", files.resolve("0.parquet"));
    for (int index = 1; index < FILE_COUNT; index++) {
      Files.copy(files.resolve("0.parquet"), files.resolve(index + ".parquet"));
    }
    LogicalPlan query =
        TestSpark.SESSION
            .read()
            .schema("n INT")
            .parquet(files.toString())
            .queryExecution()
            .analyzed();
    ClusterResources cluster =
        SessionSettings.readClusterResources(TestSpark.SESSION.sparkContext(), false);
    SQLConf derived = new SQLConf();
    SQLConf explicit = new SQLConf();
    explicit.setConfString(SQLConf.FILES_OPEN_COST_IN_BYTES().key(), "5000000");

    SourceTuner tuner = new SourceTuner(derived, cluster);
    tuner.tuneQuery(query);
    new SourceTuner(explicit, cluster).tuneQuery(query);

    assertThat(FILE_COUNT * derived.filesOpenCostInBytes() / derived.filesMaxPartitionBytes())
        .isBetween(cluster.getTargetTaskCount() - 1L, cluster.getTargetTaskCount() + 1L);
    assertThat(explicit.filesOpenCostInBytes()).isEqualTo(5_000_000);

    tuner.tuneQuery(TestSpark.SESSION.range(1).queryExecution().analyzed());
    assertThat(derived.contains(SQLConf.FILES_OPEN_COST_IN_BYTES().key())).isFalse();
  }
}
