package dev.mortise.join;

import static java.util.Comparator.comparingDouble;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Orders the joins of one streamed input so that the selective ones run first. */
public final class JoinOrder {
  /**
   * Estimates are imprecise, so the declared order is kept unless it costs this many times more.
   */
  private static final double MIN_COST_RATIO = 1.5;

  private JoinOrder() {}

  /**
   * One join of the streamed input.
   *
   * @param fanOut output rows per streamed row
   * @param dependencies the earlier steps whose columns its condition reads
   */
  public record Step(double fanOut, Set<Integer> dependencies) {}

  /** Returns the steps' indexes in a cheaper order, if there is one. */
  public static Optional<List<Integer>> findCheaperOrder(List<Step> steps) {
    List<Integer> declaredOrder = IntStream.range(0, steps.size()).boxed().toList();
    List<Integer> order = new ArrayList<>();
    while (order.size() < steps.size()) {
      order.addAll(
          declaredOrder.stream()
              .filter(step -> !order.contains(step))
              .map(step -> listWithDependencies(step, steps, order))
              .min(
                  comparingDouble(sequence ->
                      (computeFanOut(sequence, steps) - 1) / countProbedRows(sequence, steps)))
              .orElseThrow());
    }
    return Optional.of(order)
        .filter(candidate ->
            MIN_COST_RATIO * countProbedRows(candidate, steps)
                <= countProbedRows(declaredOrder, steps));
  }

  /** A non-selective join runs early if a selective one depends on it. */
  private static List<Integer> listWithDependencies(
      int last, List<Step> steps, List<Integer> ordered) {
    SortedSet<Integer> sequence = new TreeSet<>(Set.of(last));
    for (int step = last; step >= 0; step--) {
      if (sequence.contains(step)) {
        sequence.addAll(steps.get(step).dependencies());
      }
    }
    return sequence.stream().filter(step -> !ordered.contains(step)).toList();
  }

  private static double computeFanOut(List<Integer> sequence, List<Step> steps) {
    return sequence.stream()
        .mapToDouble(step -> steps.get(step).fanOut())
        .reduce(1, (a, b) -> a * b);
  }

  /** Returns the total input rows of these joins per streamed row. */
  private static double countProbedRows(List<Integer> sequence, List<Step> steps) {
    double probed = 0;
    double rows = 1;
    for (int step : sequence) {
      probed += rows;
      rows *= steps.get(step).fanOut();
    }
    return probed;
  }
}
