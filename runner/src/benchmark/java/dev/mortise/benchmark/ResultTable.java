package dev.mortise.benchmark;

import static java.util.Comparator.comparingDouble;

import dev.mortise.spi.ByteSize;
import dev.mortise.spi.Names;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/** Prints measurements as a Markdown table, each as a ratio to stock Spark in the same run. */
final class ResultTable {
  private final PrintStream out;
  private final boolean includesSimulation;
  private final Map<String, List<Double>> ratios = new LinkedHashMap<>();

  ResultTable(PrintStream out, boolean includesSimulation) {
    this.out = out;
    this.includesSimulation = includesSimulation;
    out.println(
        "| Workload | Variant | Seconds | Speed-up | Shuffled | Peak task memory |"
            + (includesSimulation ? " Simulated s | Simulated speed-up | Largest task |" : ""));
    out.println("|---".repeat(includesSimulation ? 9 : 6) + "|");
  }

  void add(Workload workload, Map<Variant, List<Measurement>> measured) {
    Optional<Measurement> stock =
        Optional.ofNullable(measured.get(Variant.STOCK)).map(ResultTable::findMedian);
    measured.forEach((variant, runs) -> {
      Measurement run = findMedian(runs);
      String group = workload.suite() + ", " + Names.toKebabCase(variant);
      String row =
          String.format(
              Locale.ROOT,
              "| %s | %s | %.1f | %s | %s | %s |",
              workload.name(),
              Names.toKebabCase(variant),
              run.seconds(),
              recordRatio(group, stock.map(base -> base.seconds() / run.seconds())),
              ByteSize.format(run.shuffleBytes()),
              ByteSize.format(run.peakMemory()));
      if (includesSimulation) {
        row +=
            String.format(
                Locale.ROOT,
                " %.1f | %s | %s |",
                run.simulatedSeconds(),
                recordRatio(
                    group + ", simulated",
                    stock.map(base -> base.simulatedSeconds() / run.simulatedSeconds())),
                run.largestTaskShare() > 0 ? "1/" + (int) (1 / run.largestTaskShare()) : "");
      }
      out.println(row);
    });
  }

  private String recordRatio(String group, Optional<Double> ratio) {
    ratio.ifPresent(value -> ratios.computeIfAbsent(group, _ -> new ArrayList<>()).add(value));
    return ratio.map(value -> String.format(Locale.ROOT, "%.2fx", value)).orElse("");
  }

  private static Measurement findMedian(List<Measurement> runs) {
    return findMedian(runs, Measurement::seconds);
  }

  static <T> T findMedian(List<T> runs, ToDoubleFunction<T> seconds) {
    return runs.stream().sorted(comparingDouble(seconds)).toList().get(runs.size() / 2);
  }

  void printMeans() {
    out.println();
    ratios.forEach((group, values) -> {
      if (!group.matches(".*, stock(, .*)?")) {
        double mean = Math.exp(values.stream().mapToDouble(Math::log).average().orElseThrow());
        out.printf(Locale.ROOT, "Geometric mean, %s: %.2fx%n", group, mean);
      }
    });
  }
}
