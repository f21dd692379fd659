package dev.mortise.verify;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;

/**
 * Merges the task samples of one execution of a join. Spark may run a partition more than once, so
 * each is merged once, and only if it was fully consumed.
 */
public final class SampleAccumulator
    extends AccumulatorV2<SampleAccumulator.Partition, SampleAccumulator> {
  private static final long serialVersionUID = 1;

  /** One task's sample of one partition. */
  public record Partition(int index, RowSample sample) implements Serializable {}

  private record PartitionSummary(
      long fingerprint, BitSet ranges, Map<Integer, Long> lowestRanks) {}

  private final SampleDesign design;
  private final ArrayList<Partition> taskPartitions = new ArrayList<>();
  private final transient Map<Integer, PartitionSummary> summaries = new HashMap<>();
  private transient @Nullable RowSample merged;
  private transient int expectedPartitions = -1;
  private transient boolean hasInconsistentRetry;

  public SampleAccumulator(SampleDesign design) {
    this.design = design;
  }

  public synchronized void setPartitionCount(int partitions) {
    expectedPartitions = partitions;
  }

  public synchronized boolean isComplete() {
    return summaries.size() == expectedPartitions;
  }

  synchronized boolean hasInconsistentRetry() {
    return hasInconsistentRetry;
  }

  public synchronized RowSample getSample() {
    if (merged == null) {
      merged = new RowSample(design, 1);
    }
    return merged;
  }

  synchronized int countNonEmptyTasks() {
    return (int) summaries.values().stream().filter(task -> !task.ranges().isEmpty()).count();
  }

  synchronized int countSampledTasks(Selection selection) {
    Predicate<PartitionSummary> sampled =
        task ->
            task.ranges().stream().anyMatch(selection::isFullySelected)
                || task.lowestRanks().entrySet().stream()
                    .anyMatch(
                        lowest -> lowest.getValue() <= selection.getRankLimit(lowest.getKey()));
    return (int) summaries.values().stream().filter(sampled).count();
  }

  @Override
  public void add(Partition partition) {
    taskPartitions.add(partition);
  }

  @Override
  public synchronized void merge(AccumulatorV2<Partition, SampleAccumulator> task) {
    for (Partition partition : task.value().taskPartitions) {
      RowSample sample = partition.sample();
      PartitionSummary previous = summaries.get(partition.index());
      if (previous == null) {
        BitSet ranges = new BitSet();
        IntStream.range(0, SampleDesign.RANGE_COUNT)
            .filter(r -> sample.getRowCount(r) > 0)
            .forEach(ranges::set);
        getSample().merge(sample);
        Map<Integer, Long> lowest = sample.findLowestRanks();
        lowest
            .keySet()
            .removeIf(range -> sample.getRowCount(range) * 100 < sample.getTotalRowCount());
        summaries.put(
            partition.index(), new PartitionSummary(sample.computeFingerprint(), ranges, lowest));
      } else if (previous.fingerprint() != sample.computeFingerprint()) {
        hasInconsistentRetry = true;
      }
    }
  }

  @Override
  public boolean isZero() {
    return taskPartitions.isEmpty();
  }

  @Override
  public SampleAccumulator copy() {
    SampleAccumulator copy = new SampleAccumulator(design);
    copy.taskPartitions.addAll(taskPartitions);
    return copy;
  }

  @Override
  public void reset() {
    taskPartitions.clear();
  }

  @Override
  public SampleAccumulator value() {
    return this;
  }
}
