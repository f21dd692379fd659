package dev.mortise.connectors.file;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.fixtures.YamlJob;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OverwriteInputTest {
  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          parquet | SELECT * FROM t WHERE id IN (1, 2, 3) | 1,2,3
          parquet | SELECT * FROM t WHERE day = 0 AND id > 0 | 1,2,3,4,5
          csv | SELECT * FROM t WHERE day = 0 AND id > 0 | 1,2,3,4,5
          parquet | SELECT * FROM VALUES (9L, 9) n(id, day) ANTI JOIN t USING (id) | 0,1,2,3,4,5,9
          """)
  void overwritesOnlyWrittenPartitionsOfOwnInput(String format, String query, String expectedIds) {
    YamlJob job = new YamlJob(directory);
    String table = job.resolve("t").toString();
    TestSpark.SESSION
        .sql("SELECT id, int(id % 3) AS day FROM range(6)")
        .write()
        .partitionBy("day")
        .option("header", true)
        .format(format)
        .save(table);

    job.run(
            """
            stages:
              t: {type: read-%1$s, path: '%2$s'}
              kept: {type: sql, query: '%3$s'}
              publish: {type: write-%1$s, input: kept, path: '%2$s', partition-by: day}
            """
                .formatted(format, table, query))
        .assertSucceeded();

    assertThat(Oracle.queryRows("SELECT id FROM '%s/*/*.%s'".formatted(table, format)))
        .containsExactly(expectedIds.split(","));
  }
}
