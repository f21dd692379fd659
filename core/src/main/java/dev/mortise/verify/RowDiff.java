package dev.mortise.verify;

import static java.util.Comparator.comparingDouble;
import static java.util.Comparator.comparingInt;

import dev.mortise.verify.OutputColumn.DeterminismLevel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The rows by which two samples differ, as multisets. */
final class RowDiff {
  /**
   * Relative tolerance: well above the rounding error of a sum of doubles, and below any
   * significant difference.
   */
  private static final double TOLERANCE = 1e-9;

  /** Bounds the matching, which is quadratic in the missing and extra rows of one key. */
  private static final int MAX_CANDIDATES = 200;

  /**
   * A missing row (only {@code expected}), an extra row (only {@code actual}), or a changed row.
   */
  record Entry(
      @Nullable List<@Nullable Object> expected,
      @Nullable List<@Nullable Object> actual,
      long count) {}

  private static final class UnmatchedRow {
    final List<@Nullable Object> values;
    long count;

    UnmatchedRow(List<@Nullable Object> values, long count) {
      this.values = values;
      this.count = count;
    }
  }

  private final List<OutputColumn> columns;
  private final List<Integer> compared;
  private final double[] medianMagnitudes;
  private final List<Entry> entries = new ArrayList<>();

  /**
   * Compares the rows whose counts differ.
   *
   * @param countDeltas for each row, its actual count minus its reference count
   * @param maxComparedLevel less deterministic columns are excluded
   */
  RowDiff(
      List<OutputColumn> columns,
      Map<List<@Nullable Object>, Long> countDeltas,
      DeterminismLevel maxComparedLevel) {
    this.columns = columns;
    this.compared =
        findColumnIndexes(column -> column.determinism().compareTo(maxComparedLevel) <= 0);
    this.medianMagnitudes = new double[columns.size()];
    List<Integer> approximate =
        findColumnIndexes(column -> column.determinism() == DeterminismLevel.APPROXIMATE);
    approximate.forEach(
        index -> medianMagnitudes[index] = computeMedianMagnitude(countDeltas.keySet(), index));

    List<UnmatchedRow> missing = new ArrayList<>();
    List<UnmatchedRow> extra = new ArrayList<>();
    countDeltas.forEach(
        (row, count) -> (count < 0 ? missing : extra).add(new UnmatchedRow(row, Math.abs(count))));
    for (int index : approximate) {
      missing.sort(comparingDouble(row -> toDouble(row.values.get(index))));
      extra.sort(comparingDouble(row -> toDouble(row.values.get(index))));
    }
    List<Integer> exact = compared.stream().filter(index -> !approximate.contains(index)).toList();
    matchRows(missing, extra, exact, 0);
    matchRows(
        missing, extra, findColumnIndexes(OutputColumn::isKey), Math.max(1, compared.size() / 2));
    missing.forEach(row -> addEntry(row.values, null, row.count));
    extra.forEach(row -> addEntry(null, row.values, row.count));
  }

  List<Entry> getEntries() {
    return entries;
  }

  long countRows(Predicate<Entry> kind) {
    return entries.stream().filter(kind).mapToLong(Entry::count).sum();
  }

  /** The columns in which a changed row differs. */
  List<String> listChangedColumns() {
    SortedSet<Integer> changed = new TreeSet<>();
    for (Entry entry : entries) {
      if (entry.expected() != null && entry.actual() != null) {
        changed.addAll(listDifferingColumns(entry.expected(), entry.actual()));
      }
    }
    return changed.stream().map(index -> columns.get(index).name()).toList();
  }

  /** Matches each missing row with the closest extra row that is equal in {@code equalColumns}. */
  private void matchRows(
      List<UnmatchedRow> missing,
      List<UnmatchedRow> extra,
      List<Integer> equalColumns,
      int maxDifferences) {
    Map<List<@Nullable Object>, Deque<UnmatchedRow>> groups = new HashMap<>();
    for (UnmatchedRow row : extra) {
      if (row.count > 0) {
        groups.computeIfAbsent(project(row, equalColumns), key -> new ArrayDeque<>()).add(row);
      }
    }
    for (UnmatchedRow row : missing) {
      Deque<UnmatchedRow> candidates =
          groups.getOrDefault(project(row, equalColumns), new ArrayDeque<>());
      while (row.count > 0 && !candidates.isEmpty()) {
        UnmatchedRow closest = findClosest(row, candidates);
        int differences = listDifferingColumns(row.values, closest.values).size();
        if (differences > maxDifferences) {
          break;
        }
        long count = Math.min(row.count, closest.count);
        if (differences > 0) {
          addEntry(row.values, closest.values, count);
        }
        row.count -= count;
        closest.count -= count;
        if (closest.count == 0) {
          candidates.remove(closest);
        }
      }
    }
  }

  private UnmatchedRow findClosest(UnmatchedRow row, Deque<UnmatchedRow> candidates) {
    if (listDifferingColumns(row.values, candidates.getFirst().values).isEmpty()) {
      return candidates.getFirst();
    }
    return candidates.stream()
        .limit(MAX_CANDIDATES)
        .min(comparingInt(other -> listDifferingColumns(row.values, other.values).size()))
        .orElseThrow();
  }

  private void addEntry(
      @Nullable List<@Nullable Object> expected,
      @Nullable List<@Nullable Object> actual,
      long count) {
    if (count > 0) {
      entries.add(new Entry(expected, actual, count));
    }
  }

  private List<Integer> listDifferingColumns(
      List<@Nullable Object> one, List<@Nullable Object> other) {
    return compared.stream()
        .filter(index -> !isEqual(index, one.get(index), other.get(index)))
        .toList();
  }

  private boolean isEqual(int index, @Nullable Object one, @Nullable Object other) {
    if (Objects.equals(one, other)) {
      return true;
    }
    // After cancellation, the error is small relative to the column's magnitude but not to the
    // result's.
    double magnitude = Math.max(Math.max(1, medianMagnitudes[index]), Math.abs(toDouble(one)));
    return columns.get(index).determinism() == DeterminismLevel.APPROXIMATE
        && Double.isFinite(magnitude)
        && Math.abs(toDouble(one) - toDouble(other)) <= TOLERANCE * magnitude;
  }

  private static double computeMedianMagnitude(Set<List<@Nullable Object>> rows, int index) {
    double[] magnitudes =
        rows.stream()
            .mapToDouble(row -> Math.abs(toDouble(row.get(index))))
            .filter(Double::isFinite)
            .sorted()
            .toArray();
    return magnitudes.length == 0 ? 0 : magnitudes[magnitudes.length / 2];
  }

  private static double toDouble(@Nullable Object value) {
    return value instanceof Number number ? number.doubleValue() : Double.NaN;
  }

  private static List<@Nullable Object> project(UnmatchedRow row, List<Integer> indexes) {
    return indexes.stream().<@Nullable Object>map(row.values::get).toList();
  }

  private List<Integer> findColumnIndexes(Predicate<OutputColumn> predicate) {
    return IntStream.range(0, columns.size())
        .filter(i -> predicate.test(columns.get(i)))
        .boxed()
        .toList();
  }
}
