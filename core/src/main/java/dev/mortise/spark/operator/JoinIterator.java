package dev.mortise.spark.operator;

import dev.mortise.join.JoinKind;
import dev.mortise.join.Side;
import dev.mortise.spark.compat.Expressions;
import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.BatchIterator;
import dev.mortise.spark.vector.BatchRow;
import dev.mortise.spark.vector.HeapVector;
import dev.mortise.spark.vector.LazyVector;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * Outputs the matches of a {@link JoinMatcher}. The output keeps the stream's order, and unmatched
 * build rows come last.
 */
public final class JoinIterator extends BatchIterator {
  private static final int NO_ROW = JoinMatcher.NO_ROW;

  private final Side buildSide;
  private final List<DataType> streamTypes;
  private final JoinMatcher matcher;
  private final Iterator<Batch> stream;
  private final @Nullable BasePredicate condition;
  private final @Nullable BatchFilter pairFilter;
  private final boolean outputsPairs;
  private final boolean keepsMatchedOnce;
  private final boolean keepsUnmatched;
  private final @Nullable BitSet matchedBuildRows;

  private Batch input = new Batch(List.of(), 0);

  /** For each row of the input, its next candidate in the table. */
  private int[] candidates = {};

  private int inputRow;
  private boolean inputRowMatched;
  private int unmatchedBuildRow;

  public JoinIterator(HashJoinSpec spec, JoinTable table, Iterator<Batch> stream) {
    this(
        spec.kind(),
        spec.buildSide(),
        spec.streamTypes(),
        spec.condition(),
        table.createMatcher(spec.streamKeys()),
        stream);
  }

  /** {@code condition} is bound to the stream's columns followed by the build side's. */
  public JoinIterator(
      JoinKind kind,
      Side buildSide,
      List<DataType> streamTypes,
      @Nullable Expression condition,
      JoinMatcher matcher,
      Iterator<Batch> stream) {
    this.buildSide = buildSide;
    this.streamTypes = streamTypes;
    this.matcher = matcher;
    this.stream = stream;
    this.condition = condition == null ? null : PredicateCompiler.compile(condition);
    this.pairFilter =
        condition == null ? null : new BatchFilter(Expressions.splitConjuncts(condition));
    this.outputsPairs = kind.outputsRight();
    this.keepsMatchedOnce = kind == JoinKind.SEMI;
    this.keepsUnmatched = kind.keepsUnmatched(buildSide.getOpposite());
    this.matchedBuildRows =
        kind.keepsUnmatched(buildSide) ? new BitSet(matcher.getBuildRows().rowCount()) : null;
  }

  @Override
  protected @Nullable Batch computeNext() {
    if (inputRow == input.rowCount()) {
      if (!stream.hasNext()) {
        return matchedBuildRows == null ? null : emitUnmatchedBuildRows(matchedBuildRows);
      }
      input = stream.next();
      candidates = matcher.findFirstRows(input);
      inputRow = 0;
      if (pairFilter != null && matchedBuildRows == null && matcher.hasSingleMatches()) {
        candidates = filterCandidates(pairFilter);
        return emitSingleMatches();
      }
    }
    return condition == null
            && matchedBuildRows == null
            && (matcher.hasSingleMatches() || !outputsPairs)
        ? emitSingleMatches()
        : emitMatches();
  }

  /** Returns each row's only candidate if that pair passes the condition. */
  private int[] filterCandidates(BatchFilter filter) {
    int[] streamRows = new int[candidates.length];
    int count = 0;
    for (int row = 0; row < candidates.length; row++) {
      streamRows[count] = row;
      count += 1 + (candidates[row] >> 31);
    }
    int[] buildRows = new int[count];
    long[] rowNumbers = new long[count];
    for (int index = 0; index < count; index++) {
      buildRows[index] = candidates[streamRows[index]];
      rowNumbers[index] = streamRows[index];
    }
    Batch passed =
        filter.apply(
            input
                .filter(streamRows, count)
                .appendColumns(viewBuildRows(buildRows, count, null))
                .appendColumns(
                    new Batch(
                        List.of(HeapVector.of(DataTypes.IntegerType, count, rowNumbers, null)),
                        count)));
    long[] passedRows = passed.columns().getLast().getValues();
    int[] matches = new int[candidates.length];
    Arrays.fill(matches, NO_ROW);
    for (int index = 0; index < passed.rowCount(); index++) {
      matches[(int) passedRows[index]] = candidates[(int) passedRows[index]];
    }
    return matches;
  }

  /**
   * Processes a whole input batch, each of whose rows has at most one output row. It has no branch
   * that depends on the data.
   */
  private Batch emitSingleMatches() {
    int[] streamRows = new int[candidates.length];
    int count = compact(candidates, streamRows);
    inputRow = input.rowCount();
    return combine(input.filter(streamRows, count), candidates);
  }

  /** Moves the pairs that are output to the front, and returns their count. */
  private int compact(int[] buildRows, int[] streamRows) {
    int matchedIncrement = outputsPairs || keepsMatchedOnce ? 1 : 0;
    int unmatchedIncrement = keepsUnmatched ? 1 : 0;
    int count = 0;
    for (int row = 0; row < buildRows.length; row++) {
      int buildRow = buildRows[row];
      streamRows[count] = row;
      buildRows[count] = buildRow;
      count += matchedIncrement + ((buildRow >> 31) & (unmatchedIncrement - matchedIncrement));
    }
    return count;
  }

  private Batch emitMatches() {
    int[] streamRows = new int[Batch.TARGET_ROW_COUNT];
    int[] buildRows = new int[Batch.TARGET_ROW_COUNT];
    BatchRow streamCursor = new BatchRow(input);
    BatchRow buildCursor = new BatchRow(matcher.getBuildRows());
    JoinedRow pair = new JoinedRow(streamCursor, buildCursor);
    int count = 0;
    while (inputRow < candidates.length && count < streamRows.length) {
      int buildRow = candidates[inputRow];
      if (buildRow == NO_ROW) {
        if (inputRowMatched ? keepsMatchedOnce : keepsUnmatched) {
          streamRows[count] = inputRow;
          buildRows[count++] = NO_ROW;
        }
        inputRow++;
        inputRowMatched = false;
        continue;
      }
      streamCursor.moveTo(inputRow);
      buildCursor.moveTo(buildRow);
      boolean isMatch = condition == null || condition.eval(pair);
      inputRowMatched |= isMatch;
      candidates[inputRow] =
          isMatch && !outputsPairs ? NO_ROW : matcher.findNextRow(inputRow, buildRow);
      if (isMatch && outputsPairs) {
        streamRows[count] = inputRow;
        buildRows[count++] = buildRow;
        if (matchedBuildRows != null) {
          matchedBuildRows.set(buildRow);
        }
      }
    }
    return combine(input.select(streamRows, count), buildRows);
  }

  private @Nullable Batch emitUnmatchedBuildRows(BitSet matched) {
    int[] buildRows = new int[Batch.TARGET_ROW_COUNT];
    int count = 0;
    while (count < buildRows.length
        && (unmatchedBuildRow = matched.nextClearBit(unmatchedBuildRow))
            < matcher.getBuildRows().rowCount()) {
      buildRows[count++] = unmatchedBuildRow++;
    }
    List<HeapVector> nullColumns = new ArrayList<>();
    boolean[] allNull = new boolean[count];
    Arrays.fill(allNull, true);
    for (DataType type : streamTypes) {
      nullColumns.add(HeapVector.of(type, count, new long[count], allNull));
    }
    return count == 0 ? null : combine(new Batch(nullColumns, count), buildRows);
  }

  /** Adds the build side's columns. It overwrites {@link #NO_ROW} in {@code buildRows}. */
  private Batch combine(Batch streamed, int[] buildRows) {
    if (!outputsPairs) {
      return streamed;
    }
    int count = streamed.rowCount();
    boolean[] missing = keepsUnmatched ? clearMissing(buildRows, count) : null;
    Batch built = viewBuildRows(buildRows, count, missing);
    return buildSide == Side.RIGHT ? streamed.appendColumns(built) : built.appendColumns(streamed);
  }

  private Batch viewBuildRows(int[] buildRows, int count, boolean @Nullable [] missing) {
    List<LazyVector> columns = new ArrayList<>();
    for (HeapVector column : matcher.getBuildRows().columns()) {
      columns.add(new LazyVector(() -> column.view(buildRows, count, missing)));
    }
    return Batch.ofLazy(columns, count);
  }

  private static boolean[] clearMissing(int[] buildRows, int count) {
    boolean[] missing = new boolean[count];
    for (int index = 0; index < count; index++) {
      missing[index] = buildRows[index] == NO_ROW;
      buildRows[index] &= ~(buildRows[index] >> 31);
    }
    return missing;
  }
}
