package dev.mortise.spark.parquet;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.HeapVector;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReadBackCheckTest {
  /** Checks a file of 0, 1 and 2 against what the writer claims to have received. */
  private static void checkFile(Path directory, long... written) {
    String file = directory.resolve("rows.parquet").toString();
    Oracle.writeParquet("SELECT range AS id FROM range(3)", Path.of(file));
    SparkSession spark = TestSpark.SESSION;
    ReadBackCheck.Sampler sampler =
        new ReadBackCheck.Sampler(
            spark, StructType.fromDDL("id BIGINT"), spark.sparkContext().hadoopConfiguration(), 0);
    JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(List.of(file), 1)
        .foreach(path -> {
          ReadBackCheck check = sampler.sampleFile().orElseThrow();
          check.add(
              new Batch(
                  List.of(HeapVector.of(DataTypes.LongType, written.length, written, null)),
                  written.length));
          check.verify(
              new org.apache.hadoop.fs.Path(path),
              List.of(DataTypes.LongType),
              new Configuration());
        });
  }

  @Test
  void acceptsFileWithTheWrittenRows(@TempDir Path directory) {
    org.assertj.core.api.Assertions.assertThatCode(() -> checkFile(directory, 0, 1, 2))
        .doesNotThrowAnyException();
  }

  @Test
  void detectsChangedMissingAndExtraRows(@TempDir Path directory) {
    for (long[] written :
        List.of(
            new long[] {0, 1, 3},
            new long[] {0, 2, 1},
            new long[] {0, 1, 2, 3},
            new long[] {0, 1})) {
      assertThatThrownBy(() -> checkFile(directory, written))
          .hasMessageContaining("verification of the Parquet writer failed");
    }
  }

  @Test
  void skipsFileThatMagicCommitterHides(@TempDir Path directory) throws IOException {
    Path hidden = Files.createDirectory(directory.resolve("__magic_job-1"));

    org.assertj.core.api.Assertions.assertThatCode(() -> checkFile(hidden, 9))
        .doesNotThrowAnyException();
  }
}
