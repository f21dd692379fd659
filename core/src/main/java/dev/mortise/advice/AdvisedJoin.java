package dev.mortise.advice;

import dev.mortise.graph.Pipeline;
import dev.mortise.graph.StageSpec;
import dev.mortise.join.Setting;
import dev.mortise.report.Advice;
import dev.mortise.report.JoinReport;
import java.util.Optional;

/** An executed join, with the pipeline that locates its options. */
record AdvisedJoin(Pipeline pipeline, JoinReport report, JoinExecutionMetrics metrics) {
  StageSpec getStage() {
    return pipeline.getStage(report.stage(), report.stage());
  }

  /**
   * Describes how to set an option. A join in SQL takes none, so it must become a join stage first.
   */
  String describeSetting(String yaml) {
    return (getStage().definition().name().equals("join")
            ? "set "
            : "make it a join stage, and set ")
        + yaml;
  }

  boolean isDerived(String option) {
    return Optional.ofNullable(metrics.settings().get(option))
        .filter(Setting::isDerived)
        .isPresent();
  }

  /** Creates advice at the line that set {@code option}, which may be that of a Spark setting. */
  Advice createAdvice(Advice.Cause cause, String finding, String option, String recommendation) {
    String source =
        Optional.ofNullable(metrics.settings().get(option)).map(Setting::source).orElse(option);
    String location =
        pipeline
            .findOrigin(source)
            .orElseGet(() ->
                getStage().findLocation(declared -> declared.path().equals(option)).toString());
    return new Advice(report.stage(), cause, finding, recommendation, location);
  }
}
