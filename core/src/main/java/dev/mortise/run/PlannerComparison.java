package dev.mortise.run;

import dev.mortise.graph.Pipeline;
import dev.mortise.report.Cost;
import dev.mortise.spark.sampling.ResultDigest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/** Runs a pipeline's queries as Mortise plans them and as Spark does, and publishes nothing. */
public final class PlannerComparison {
  /** A first round below this duration is dominated by JVM warm-up, and is repeated. */
  private static final Duration WARM_UP_THRESHOLD = Duration.ofSeconds(60);

  public enum Planner {
    MORTISE,
    STOCK_AQE,
    AQE_OFF
  }

  /** One planner's run, with a digest of each sink's rows. */
  public record Trial(
      Planner planner, Duration elapsed, Cost cost, Map<String, ResultDigest> sinks) {}

  private final SparkSession spark;
  private final Pipeline pipeline;
  private final RunOptions options;
  private final RunServices services;

  public PlannerComparison(
      SparkSession spark, Pipeline pipeline, RunOptions options, RunServices services) {
    this.spark = spark;
    this.pipeline = pipeline.selectUpstream(pipeline.listSinks(), Set.of());
    this.options = options;
    this.services = services;
  }

  /** Runs a trial for each planner, and calls {@code onStart} before each. */
  public List<Trial> run(Consumer<Planner> onStart) {
    Supplier<List<Trial>> round =
        () ->
            Stream.of(Planner.values())
                .map(planner -> {
                  onStart.accept(planner);
                  return runTrial(planner);
                })
                .toList();
    List<Trial> first = round.get();
    return first.get(0).elapsed().compareTo(WARM_UP_THRESHOLD) < 0 ? round.get() : first;
  }

  private Trial runTrial(Planner planner) {
    CostMeter meter = new CostMeter();
    spark.sparkContext().addSparkListener(meter);
    long start = System.nanoTime();
    try (DryRun run = new DryRun(spark, pipeline, options, services, planner)) {
      Map<String, ResultDigest> sinks = run.execute(_ -> run.computeDigests());
      return new Trial(
          planner, Duration.ofNanos(System.nanoTime() - start), meter.getCost(), sinks);
    } finally {
      spark.sparkContext().removeSparkListener(meter);
    }
  }
}
