package com.example.recent;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.mortise.spi.Input;
import dev.mortise.testing.StageTester;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

class RecentTest {
  @Test
  void keepsRowsOnOrAfterCutoffDate() {
    SparkSession spark = StageTester.localSpark();
    Clock clock = Clock.fixed(Instant.parse("2025-03-10T12:00:00Z"), ZoneOffset.UTC);
    Dataset<Row> orders =
        spark.sql("FROM VALUES (1, DATE '2025-03-02'), (2, DATE '2025-03-03') AS t(id, day)");

    Dataset<Row> recent =
        new StageTester(spark)
            .input("orders", orders)
            .apply(new Recent(clock), new Recent.Options(new Input("orders"), "day", 7));

    assertEquals(List.of(2), recent.select("id").as(Encoders.INT()).collectAsList());
  }
}
