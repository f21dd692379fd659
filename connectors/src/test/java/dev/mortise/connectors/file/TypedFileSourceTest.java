package dev.mortise.connectors.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.testing.StageTester;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TypedFileSourceTest extends AbstractFileStageTest {
  private static Dataset<Row> readParquet(Path path) {
    return new StageTester(TestSpark.SESSION)
        .read(
            new ReadParquet(),
            new TypedFileSource.Options(SourceFiles.all(path.toString()), false));
  }

  @ParameterizedTest
  @ValueSource(strings = {"orc", "avro"})
  void mergesSchemasAndPreservesPartitionValues(String format) {
    String sink = "type: write-%s, partition-by: code".formatted(format);
    writeRows("SELECT 1 AS id, 12.50 AS amount, DATE '2025-03-24' AS day, '007' AS code", sink)
        .assertSucceeded();
    writeRows("SELECT 2 AS id, 'late' AS added, '8' AS code", sink).assertSucceeded();

    assertThat(readColumnsFrom("out", "type: read-" + format, "id, amount, day, added, code"))
        .containsExactly("1|12.5|2025-03-24|NULL|007", "2|NULL|NULL|late|8");
  }

  @Test
  void mergesParquetSchemasAndInfersOnlyLosslessPartitionTypes() {
    String sink = "type: write-parquet, partition-by: [code, n]";
    writeRows("SELECT 1 AS v, '007' AS code, 5 AS n", sink).assertSucceeded();
    writeRows("SELECT 2 AS v, 'late' AS added, '8' AS code, 5 AS n", sink).assertSucceeded();

    assertThat(readParquet(job.resolve("out")).select("v", "added", "code", "n").collectAsList())
        .containsExactlyInAnyOrder(
            RowFactory.create(1, null, "007", 5), RowFactory.create(2, "late", "8", 5));
  }

  @Test
  void rejectsFileBesidePartitionDirectories() throws IOException {
    writeRows("SELECT 1 AS v, 1 AS day", "type: write-parquet, partition-by: day")
        .assertSucceeded();
    Oracle.writeParquet("SELECT 2 AS v", job.resolve("out/old.parquet"));

    assertThat(TestSpark.SESSION.read().parquet(job.resolve("out").toString()).collectAsList())
        .hasSize(1);
    assertThatThrownBy(() -> readParquet(job.resolve("out")))
        .hasMessageContaining("old.parquet, which is beside partition directories");
  }

  @Test
  void rejectsSubdirectoryThatSparkWouldSkip() {
    writeRowsTo("parent/a b[1]/out", "SELECT 1 AS v", "type: write-parquet").assertSucceeded();

    assertThatThrownBy(() -> readParquet(job.resolve("parent")))
        .hasMessageContaining("would skip the subdirectory");
    assertThat(readParquet(job.resolve("parent/a b[1]/out")).count()).isEqualTo(1);
  }
}
