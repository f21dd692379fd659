package dev.mortise.spark;

import dev.mortise.report.QueryReport;
import dev.mortise.spark.plan.PhysicalPlans;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.execution.CommandResultExec;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.command.DataWritingCommandExec;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;

/** Converts a physical plan to the lines of the report. */
final class PlanPrinter {
  private static final int MAX_LINES = 1_000;
  private static final int MAX_FIELDS = 12;
  private static final int MAX_DETAIL_LENGTH = 400;

  private final ExecutionEngine engine;
  private final Function<SparkPlan, List<SparkPlan>> getInputs;
  private final List<QueryReport.Operator> lines = new ArrayList<>();

  private PlanPrinter(ExecutionEngine engine, Function<SparkPlan, List<SparkPlan>> getInputs) {
    this.engine = engine;
    this.getInputs = getInputs;
  }

  static QueryReport describe(String sink, SparkPlan query, ExecutionEngine engine) {
    PlanPrinter initialPlan =
        new PlanPrinter(
            engine,
            node ->
                node instanceof AdaptiveSparkPlanExec adaptive
                    ? List.of(adaptive.initialPlan())
                    : PhysicalPlans.getInputs(node));
    PlanPrinter finalPlan = new PlanPrinter(engine, PhysicalPlans::getInputs);
    initialPlan.print(query, 0);
    finalPlan.print(query, 0);
    return new QueryReport(sink, initialPlan.lines, finalPlan.lines);
  }

  private void print(SparkPlan node, int depth) {
    if (lines.size() == MAX_LINES) {
      return;
    }
    boolean isWrapper =
        node instanceof AdaptiveSparkPlanExec
            || node instanceof QueryStageExec
            || node instanceof WholeStageCodegenExec
            || node instanceof InputAdapter;
    if (!isWrapper) {
      // A write's arguments are its options, which may be secret.
      String detail =
          node instanceof DataWritingCommandExec || node instanceof CommandResultExec
              ? ""
              : node.argString(MAX_FIELDS);
      lines.add(
          new QueryReport.Operator(
              depth,
              node.nodeName().strip().replaceFirst("^(Scan \\w+).*", "$1"),
              org.apache.commons.lang3.StringUtils.abbreviate(detail, MAX_DETAIL_LENGTH),
              engine.explainFallback(node).orElse(null)));
    }
    if (!(node instanceof ReusedExchangeExec)) {
      getInputs.apply(node).forEach(input -> print(input, isWrapper ? depth : depth + 1));
    }
  }
}
