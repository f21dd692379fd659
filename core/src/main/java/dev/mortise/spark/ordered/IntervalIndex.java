package dev.mortise.spark.ordered;

import dev.mortise.spark.compat.Expressions;
import dev.mortise.spark.operator.JoinMatcher;
import dev.mortise.spark.operator.PredicateCompiler;
import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.HeapVector;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.jspecify.annotations.Nullable;

/**
 * Finds the intervals that overlap a probe. They are sorted by their lower ends, and each links to
 * the nearest earlier one with a higher upper end. A match costs at most a logarithmic number of
 * steps, however long or nested the other intervals are.
 */
final class IntervalIndex implements SortedIndex {
  private static final int NO_POSITION = -1;

  // An entry has only an interval's lower end and its inclusive upper end, since a probe's time is
  // mostly cache and TLB misses.
  private static final int ENTRY_SHIFT = 1;

  /** In the order of their positions. */
  private final Batch rows;

  private final Ordinals ordinals;
  private final SortedRows sorted;

  private final int[] parents;

  /**
   * For each position, the highest upper end before it in its group. It is null if no intervals
   * overlap.
   */
  private final long @Nullable [] earlierUppers;

  /** An ancestor of each position, at the distances of a skew-binary list. */
  private final int[] jumps;

  /** False if an exclusive end is an extreme of BIGINT, and so has no inclusive form. */
  private boolean isExact = true;

  IntervalIndex(OrderedSide side, OrderedJoinSpec.Range rule, Batch rows) {
    OrderedSide.Bounds bounds = side.createEvaluator().apply(rows);

    this.ordinals = new Ordinals(bounds.lower(), bounds.upper());
    this.sorted =
        new SortedRows(
            bounds,
            encodeInclusive(bounds.lower(), side.lower(), rule.isLowerStrict() ? 1 : 0),
            ENTRY_SHIFT);
    long[] uppersByRow =
        encodeInclusive(bounds.upper(), side.upper(), rule.isUpperStrict() ? -1 : 0);

    for (int position = 0; position < sorted.getRowCount(); position++) {
      sorted.entries[(position << ENTRY_SHIFT) + 1] = uppersByRow[sorted.rows[position]];
    }
    // An unmatched row reads the first slot of each column, which an empty selection lacks.
    this.rows =
        sorted.getRowCount() == 0 ? rows : rows.select(sorted.rows, sorted.getRowCount()).load();
    this.parents = new int[sorted.getRowCount()];
    this.jumps = new int[parents.length];
    int[] depths = new int[parents.length];
    long[] maxUppers = new long[sorted.rows.length];
    boolean hasOverlap = false;
    for (int group = 0; group < sorted.getGroupCount(); group++) {
      hasOverlap |= link(sorted.getStart(group), sorted.getEnd(group), depths, maxUppers);
    }
    this.earlierUppers = hasOverlap ? maxUppers : null;
  }

  private long[] encodeInclusive(HeapVector column, OrderedSide.End end, int step) {
    long[] encoded = ordinals.encode(column, end.nullOrdinal());
    long extreme = step > 0 ? Long.MAX_VALUE : Long.MIN_VALUE;
    for (int row = 0; step != 0 && row < encoded.length; row++) {
      if (!column.isNullAt(row)) {
        isExact &= encoded[row] != extreme;
        encoded[row] += encoded[row] == extreme ? 0 : step;
      }
    }
    return encoded;
  }

  /** Returns whether two of the intervals overlap. */
  private boolean link(int start, int end, int[] depths, long[] maxUppers) {
    boolean hasOverlap = false;
    long maxUpper = Long.MIN_VALUE;
    for (int position = start; position < end; position++) {
      maxUppers[position] = maxUpper;
      hasOverlap |= position > start && maxUpper >= sorted.getOrdinal(position);
      maxUpper = Math.max(maxUpper, getUpper(position));
      int parent = position == start ? NO_POSITION : position - 1;
      while (parent != NO_POSITION && getUpper(parent) <= getUpper(position)) {
        parent = parents[parent];
      }
      parents[position] = parent;
      // A root jumps to itself.
      jumps[position] = position;
      if (parent != NO_POSITION) {
        int jump = jumps[parent];
        depths[position] = depths[parent] + 1;
        jumps[position] =
            depths[parent] - depths[jump] == depths[jump] - depths[jumps[jump]]
                ? jumps[jump]
                : parent;
      }
    }
    return hasOverlap;
  }

  /**
   * Returns the last position of the group, up to {@code last}, whose upper end reaches {@code
   * lower}.
   */
  private int findReaching(int last, long lower) {
    int position = last;
    while (position != NO_POSITION && getUpper(position) < lower) {
      int jump = jumps[position];
      position = jump != position && getUpper(jump) < lower ? jump : parents[position];
    }
    return position;
  }

  private long getUpper(int position) {
    return sorted.entries[(position << ENTRY_SHIFT) + 1];
  }

  /** Returns at least the highest upper end before a position in its group. */
  private long boundEarlierUppers(int position) {
    return earlierUppers == null
        ? Math.max(sorted.getOrdinal(position), Long.MIN_VALUE + 1) - 1
        : earlierUppers[position];
  }

  @Override
  public JoinMatcher createMatcher(OrderedJoinSpec spec) {
    OrderedJoinSpec.Range rule = (OrderedJoinSpec.Range) spec.rule();
    return new Matcher(spec, isExact ? rule.residual() : rule.condition());
  }

  private final class Matcher implements JoinMatcher {
    private final OrderedSide stream;
    private final Function<Batch, OrderedSide.Bounds> evaluator;
    private final @Nullable BasePredicate condition;
    private final IntFunction<InternalRow> buildCursor;
    private final JoinedRow pair = new JoinedRow();
    private IntFunction<InternalRow> streamCursor = _ -> InternalRow.empty();
    private int[] groups = {};
    private long[] lowers = {};

    /** For each row of the input, the position after its remaining candidates. */
    private int[] ends = {};

    private boolean hasSingleMatches;

    Matcher(OrderedJoinSpec spec, Expression condition) {
      this.stream = spec.stream();
      this.evaluator = stream.createEvaluator();
      this.condition =
          condition.equals(Expressions.TRUE) ? null : PredicateCompiler.compile(condition);
      this.buildCursor = spec.build().createCursor(rows);
    }

    @Override
    public Batch getBuildRows() {
      return rows;
    }

    @Override
    public int[] findFirstRows(Batch input) {
      OrderedSide.Bounds bounds = evaluator.apply(input);
      streamCursor = stream.createCursor(input);
      groups = sorted.findGroups(bounds);
      lowers = ordinals.encode(bounds.lower(), stream.lower().nullOrdinal());
      ends =
          sorted.search(
              groups, ordinals.encode(bounds.upper(), stream.upper().nullOrdinal()), true);
      int[] firstRows = new int[groups.length];
      hasSingleMatches = condition == null && matchLastCandidates(firstRows);
      for (int row = 0; !hasSingleMatches && row < firstRows.length; row++) {
        firstRows[row] = findNextRow(row, NO_ROW);
      }
      return firstRows;
    }

    /**
     * Tests each row's last candidate, with no branch that depends on the data, and returns whether
     * no row can have another match.
     */
    private boolean matchLastCandidates(int[] firstRows) {
      int anyEarlierMatch = 0;
      for (int row = 0; row < firstRows.length; row++) {
        int hasCandidate = (sorted.getStart(groups[row]) - ends[row]) >> 31;
        int position = ends[row] + hasCandidate;
        firstRows[row] =
            position | ~(hasCandidate & SortedRows.maskAtMost(lowers[row], getUpper(position)));
        anyEarlierMatch |=
            hasCandidate & SortedRows.maskAtMost(lowers[row], boundEarlierUppers(position));
      }
      return anyEarlierMatch == 0;
    }

    @Override
    public int findNextRow(int inputRow, int buildRow) {
      int start = sorted.getStart(groups[inputRow]);
      while (ends[inputRow] > start) {
        int position = findReaching(ends[inputRow] - 1, lowers[inputRow]);
        ends[inputRow] = position;
        if (position != NO_POSITION
            && (condition == null
                || condition.eval(
                    pair.apply(streamCursor.apply(inputRow), buildCursor.apply(position))))) {
          return position;
        }
      }
      return NO_ROW;
    }

    @Override
    public boolean hasSingleMatches() {
      return hasSingleMatches;
    }
  }
}
