package dev.mortise.spark.operator;

import dev.mortise.join.JoinKind;
import dev.mortise.join.Side;
import dev.mortise.spark.vector.Batch;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * What a hash join computes.
 *
 * @param condition the rest of the join's condition, bound to the stream's columns followed by the
 *     build side's
 */
public record HashJoinSpec(
    JoinKind kind,
    Side buildSide,
    List<DataType> streamTypes,
    List<DataType> buildTypes,
    List<Expression> streamKeys,
    List<Expression> buildKeys,
    @Nullable Expression condition)
    implements Serializable {
  public JoinTable buildTable(List<Batch> batches) {
    return new JoinTable(buildTypes, batches, buildKeys);
  }
}
