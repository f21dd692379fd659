package dev.mortise.connectors.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mortise.fixtures.TestSpark;
import dev.mortise.testing.StageTester;
import java.nio.file.Path;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Spark41IT runs this class again, for Iceberg and for Spark 4.1's catalog API. */
public class TableMetadataTest {
  private final SparkSession spark = TestSpark.SESSION.newSession();
  private final StageTester tester = new StageTester(spark);

  @TempDir Path directory;

  @AfterEach
  void dropTable() {
    spark.sql("DROP TABLE IF EXISTS metadata_table");
    tester.close();
  }

  private SparkTable openTable(String name, Optional<TableFormat> expectedFormat) {
    return new SparkTable(
        new TableName(Optional.of(name), Optional.empty()), expectedFormat, tester.context());
  }

  @Test
  void readsLocationPartitionsAndBucketsOfFileTable() {
    Path location = directory.resolve("my table 100%");
    spark.sql(
        "CREATE TABLE metadata_table (id INT, `sale day` INT, shop INT) USING PARQUET PARTITIONED BY (`sale day`, shop) CLUSTERED BY (id) SORTED BY (id) INTO 2 BUCKETS LOCATION '%s'"
            .formatted(location));

    TableMetadata metadata = openTable("metadata_table", Optional.empty()).getMetadata();

    assertThat(metadata.provider()).isEqualTo("parquet");
    assertThat(metadata.location()).hasToString("file:" + location);
    assertThat(metadata.partitionColumns()).containsExactly("sale day", "shop");
    assertThat(metadata.isBucketed()).isTrue();
    assertThat(metadata.hasPartitionTransforms()).isFalse();
    assertThatThrownBy(openTable("metadata_table", Optional.of(TableFormat.DELTA))::findMetadata)
        .hasMessage("metadata_table is not a delta table");
  }

  @Test
  void findsNoMetadataForViews() {
    spark.sql("CREATE TEMPORARY VIEW temporary_view AS SELECT 1 AS id");
    spark.sql("CREATE VIEW metadata_view AS SELECT 1 AS id");
    try {
      assertThat(openTable("temporary_view", Optional.empty()).findMetadata()).isEmpty();
      assertThat(openTable("metadata_view", Optional.empty()).findMetadata()).isEmpty();
    } finally {
      spark.sql("DROP VIEW metadata_view");
    }
  }

  /** SHOW TBLPROPERTIES would redact this property, because it contains "token". */
  @Test
  void readsUnredactedPropertiesOfDeltaTable() {
    spark.sql(
        "CREATE TABLE metadata_table (id INT, day INT) USING delta PARTITIONED BY (day) TBLPROPERTIES ('rule' = 'token > 0') LOCATION '%s'"
            .formatted(directory));

    TableMetadata metadata =
        openTable("metadata_table", Optional.of(TableFormat.DELTA)).getMetadata();

    assertThat(metadata.location()).hasToString("file:" + directory);
    assertThat(metadata.partitionColumns()).containsExactly("day");
    assertThat(metadata.properties()).containsEntry("rule", "token > 0");
  }

  @Test
  void distinguishesIcebergTransformsFromBuckets() {
    assumeTrue(TestSpark.HAS_ICEBERG, "Spark41IT runs this");
    Path location = directory.resolve("events");
    SparkTable table =
        new SparkTable(
            new TableName(Optional.empty(), Optional.of(location.toString())),
            Optional.of(TableFormat.ICEBERG),
            tester.context());
    spark.sql(
        "CREATE TABLE %s (id INT, `sale day` INT) USING iceberg PARTITIONED BY (bucket(4, id), `sale day`)"
            .formatted(table.getQuotedName()));

    TableMetadata metadata = table.getMetadata();

    assertThat(metadata.location()).hasToString("file:" + location);
    assertThat(metadata.partitionColumns()).containsExactly("sale day");
    assertThat(metadata.hasPartitionTransforms()).isTrue();
    assertThat(metadata.isBucketed()).isFalse();
  }
}
