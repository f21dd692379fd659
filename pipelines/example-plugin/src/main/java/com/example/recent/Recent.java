package com.example.recent;

import static org.apache.spark.sql.functions.col;

import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import jakarta.inject.Inject;
import java.time.Clock;
import java.time.LocalDate;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

@StageType(name = "recent", doc = "Keeps rows from the last few days.")
public final class Recent implements Transform<Recent.Options> {
  public record Options(
      @Option(doc = "Stage to filter.") Input input,
      @Option(doc = "Date column to test.") String column,
      @Option(doc = "Days to look back.", orElse = "7") int days) {}

  private final Clock clock;

  @Inject
  Recent(Clock clock) {
    this.clock = clock;
  }

  @Override
  public Dataset<Row> apply(Options options, StageContext context) {
    LocalDate cutoff = LocalDate.now(clock).minusDays(options.days());
    return context.rows(options.input()).where(col(options.column()).geq(cutoff));
  }
}
