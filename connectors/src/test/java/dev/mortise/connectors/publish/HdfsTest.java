package dev.mortise.connectors.publish;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Servers;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.fixtures.YamlJob;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.AclStatus;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real HDFS on loopback: Hadoop's mini cluster. */
class HdfsTest {
  private static MiniDFSCluster cluster;

  @BeforeAll
  static void startCluster(@TempDir java.nio.file.Path directory) throws IOException {
    Servers.requireSlowTests();
    Configuration settings = new Configuration();
    // By default a client sleeps for 400 ms whenever it closes a file before its block is reported.
    settings.setInt("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", 10);
    settings.setInt("dfs.client.block.write.locateFollowingBlock.retries", 12);
    cluster = new MiniDFSCluster.Builder(settings, directory.toFile()).build();
  }

  @AfterAll
  static void stopCluster() {
    if (cluster != null) {
      cluster.shutdown();
    }
  }

  @Test
  void recoversDirectoriesFromCrashAtEveryStep() throws IOException {
    new DirectoryCrashCheck(cluster.getFileSystem(), new Path(cluster.getURI() + "/crashes"))
        .assertRecoveryAtEveryStep();
  }

  @Test
  void keepsPermissionsAndAclOfReplacedPartition(@TempDir java.nio.file.Path directory)
      throws IOException {
    FileSystem hdfs = cluster.getFileSystem();
    String pipeline =
        """
        stages:
          rows: {type: sql, query: "SELECT id, 1 AS day FROM range(%d)"}
          publish: {type: write-parquet, input: rows, path: '%s/days', partition-by: day}
        """;
    Path partition = new Path("/days/day=1");
    new YamlJob(directory).run(pipeline.formatted(2, cluster.getURI())).assertSucceeded();
    hdfs.setAcl(
        partition, AclEntry.parseAclSpec("user::rwx,user:auditor:r-x,group::---,other::---", true));
    AclStatus before = hdfs.getAclStatus(partition);

    new YamlJob(directory).run(pipeline.formatted(3, cluster.getURI())).assertSucceeded();

    assertThat(hdfs.getAclStatus(partition)).isEqualTo(before);
    assertThat(hdfs.getAclStatus(partition).getPermission()).isEqualTo(before.getPermission());
    assertThat(TestSpark.SESSION.read().parquet(cluster.getURI() + "/days").count()).isEqualTo(3);
  }
}
