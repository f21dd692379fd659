package dev.mortise.run;

import dev.mortise.advice.Advisor;
import dev.mortise.graph.Pipeline;
import dev.mortise.graph.SecretDetector;
import dev.mortise.graph.StageGraph;
import dev.mortise.graph.StageSpec;
import dev.mortise.report.Advice;
import dev.mortise.report.JoinReport;
import dev.mortise.report.Lineage;
import dev.mortise.report.QueryReport;
import dev.mortise.report.RunReport;
import dev.mortise.report.SettingReport;
import dev.mortise.report.StageReport;
import dev.mortise.spark.PlanningSession;
import dev.mortise.spark.sql.ColumnLineage;
import dev.mortise.transform.JoinStage;
import dev.mortise.verify.ExecutedJoin;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Collects a run's stage and query metrics, and derives advice from them. */
final class RunDiagnostics {
  private static final String SLOW_TASK_SECONDS_KEY = "spark.mortise.slowTaskSeconds";

  private final Pipeline pipeline;
  private final Map<String, Dataset<Row>> sources = new LinkedHashMap<>();
  private final Map<String, Dataset<Row>> sinks = new LinkedHashMap<>();
  private final Map<String, Long> rowCounts = new HashMap<>();
  private final Set<Advice> advice = new LinkedHashSet<>();
  private final Set<SettingReport> settings = new LinkedHashSet<>();
  private final List<QueryReport> queries = new ArrayList<>();

  RunDiagnostics(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  void recordSource(StageSpec stage, Dataset<Row> sourceRows) {
    ColumnLineage.markSource(stage.name(), sourceRows);
    sources.put(stage.name(), sourceRows);
  }

  /** {@code reports} are those after verification, which may have added hot keys. */
  void recordSink(
      PlanningSession session,
      StagedSink sink,
      List<ExecutedJoin> joins,
      List<JoinReport> reports) {
    sinks.put(sink.spec().name(), sink.rows());
    Advisor advisor =
        new Advisor(
            pipeline,
            session.getCluster().cores(),
            Duration.ofMillis(
                (long)
                    (1000
                        * Double.parseDouble(
                            session.getSparkSession().conf().get(SLOW_TASK_SECONDS_KEY, "10")))));
    long spilledInJoins = 0;
    for (int index = 0; index < joins.size(); index++) {
      ExecutedJoin join = joins.get(index);
      JoinReport report = reports.get(index);
      if (!report.executedStrategy().equals(JoinReport.NOT_EXECUTED) && !report.stage().isEmpty()) {
        StageSpec stage = pipeline.getStage(report.stage(), report.stage());
        advice.addAll(advisor.adviseOnJoin(report, join.metrics()));
        EffectiveSettings.streamForJoin(pipeline, stage, join.metrics()).forEach(settings::add);
        spilledInJoins += join.metrics().spilledBytes();
        if (stage.options() instanceof JoinStage.Options) {
          rowCounts.merge(stage.name(), report.tasks().totalRows(), Math::max);
        }
      }
    }
    advisor
        .adviseOnSpill(sink.spec(), sink.queries().getSpilledBytes() - spilledInJoins)
        .ifPresent(advice::add);
    sources.forEach((name, sourceRows) ->
        sink.queries()
            .findScanMetrics(sourceRows)
            .ifPresent(scan -> {
              rowCounts.merge(name, scan.rowCount(), Math::max);
              advisor
                  .adviseOnScan(pipeline.getStage(name, name), scan)
                  .filter(scanAdvice ->
                      advice.stream()
                          .noneMatch(existing ->
                              existing.cause() == scanAdvice.cause()
                                  && existing.stage().equals(name)))
                  .ifPresent(advice::add);
            }));
    UnaryOperator<String> redact = SecretDetector.createRedactor(pipeline);
    sink.queries().listPlans().forEach(query -> queries.add(query.withDetails(redact)));
  }

  void recordSettings(SparkSession base, SparkSession run) {
    settings.addAll(EffectiveSettings.listForSession(pipeline, base, run));
  }

  List<StageReport> createStageReports(List<RunReport.SinkReport> written) {
    Map<String, Long> allRowCounts = new HashMap<>(rowCounts);
    for (RunReport.SinkReport sink : written) {
      if (sink.rowCount() != null) {
        allRowCounts.put(sink.stage(), sink.rowCount());
        allRowCounts.put(
            pipeline.getStage(sink.stage(), sink.stage()).inputs().getFirst().name(),
            sink.rowCount());
      }
    }
    return pipeline.stages().stream()
        .map(stage ->
            new StageReport(
                stage.name(),
                stage.definition().name(),
                stage.inputs().stream().map(StageGraph::getStageName).distinct().toList(),
                stage.location().toString(),
                allRowCounts.get(stage.name())))
        .toList();
  }

  List<Advice> listAdvice() {
    return List.copyOf(advice);
  }

  List<SettingReport> listSettings() {
    return List.copyOf(settings);
  }

  List<QueryReport> listQueries() {
    return List.copyOf(queries);
  }

  Lineage computeLineage() {
    Map<String, StructType> schemas = new LinkedHashMap<>();
    Map<String, Lineage.SinkLineage> origins = new LinkedHashMap<>();
    sources.forEach((name, sourceRows) -> schemas.put(name, sourceRows.schema()));
    sinks.forEach((name, written) -> {
      schemas.put(name, written.schema());
      origins.put(name, ColumnLineage.of(written));
    });
    return new Lineage(schemas, origins);
  }
}
