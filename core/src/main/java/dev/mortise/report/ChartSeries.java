package dev.mortise.report;

import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Downsamples a series for a bar chart. */
public final class ChartSeries {
  private static final int MAX_BAR_COUNT = 100;
  private static final int LARGEST_VALUE_COUNT = 20;

  private ChartSeries() {}

  /**
   * Returns at most {@link #MAX_BAR_COUNT} values in descending order: the largest ones, and an
   * evenly spaced sample of the rest.
   */
  public static List<Long> downsample(LongStream values) {
    List<Long> sorted = values.boxed().sorted(Comparator.reverseOrder()).toList();
    if (sorted.size() <= MAX_BAR_COUNT) {
      return sorted;
    }
    long remainingRange = sorted.size() - 1L - LARGEST_VALUE_COUNT;
    return IntStream.range(0, MAX_BAR_COUNT)
        .map(index ->
            index < LARGEST_VALUE_COUNT
                ? index
                : (int)
                    (LARGEST_VALUE_COUNT
                        + remainingRange
                            * (index - LARGEST_VALUE_COUNT)
                            / (MAX_BAR_COUNT - 1 - LARGEST_VALUE_COUNT)))
        .mapToObj(sorted::get)
        .toList();
  }
}
