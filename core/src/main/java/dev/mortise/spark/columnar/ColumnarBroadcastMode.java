package dev.mortise.spark.columnar;

import static dev.mortise.spark.compat.Scala.list;
import static dev.mortise.spark.compat.Scala.seq;

import dev.mortise.spark.compat.Expressions;
import dev.mortise.spark.vector.BatchBuilder;
import dev.mortise.spark.vector.BatchCodec;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.sql.execution.joins.HashedRelationBroadcastMode;
import org.apache.spark.sql.types.DataType;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Broadcasts a {@link ColumnarRelation}. It equals the mode that it replaces, so that the join's
 * requirement still holds.
 */
final class ColumnarBroadcastMode extends HashedRelationBroadcastMode {
  private static final long serialVersionUID = 1;

  private final List<DataType> types;

  ColumnarBroadcastMode(Seq<Expression> key, List<DataType> types) {
    super(key, false);
    this.types = types;
  }

  @Override
  public HashedRelation transform(
      scala.collection.Iterator<InternalRow> rows, scala.Option<Object> rowCount) {
    List<byte[]> encoded = new ArrayList<>();
    if (rows instanceof BatchCursorExec.EncodedRows collected) {
      encoded.addAll(collected.encoded);
    } else {
      BatchBuilder.convert(CollectionConverters.asJava(rows), types)
          .forEachRemaining(batch -> encoded.add(BatchCodec.encode(batch)));
    }
    return new ColumnarRelation(encoded.toArray(byte[][]::new), types.size());
  }

  /** Differs from Spark's form, so that no exchange is reused by a join of the other kind. */
  @Override
  public HashedRelationBroadcastMode canonicalized() {
    List<Expression> marked = list(super.canonicalized().key());
    marked.add(Expressions.literal("columnar"));
    return new HashedRelationBroadcastMode(seq(marked), false);
  }
}
