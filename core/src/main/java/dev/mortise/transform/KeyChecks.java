package dev.mortise.transform;

import dev.mortise.join.JoinPolicy;
import dev.mortise.spark.Joins;
import dev.mortise.spi.ColumnPairs;
import dev.mortise.spi.Columns;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.TypeCompatibility;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.expressions.Window;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;

/**
 * The rules of a check that compare a row's key with other rows'. Counting needs only the keys,
 * while a quarantine must carry whole rows through the shuffle.
 */
final class KeyChecks {
  private static final String COUNT_COLUMN = "mortise$count";

  private KeyChecks() {}

  static Column isAnyNull(Dataset<Row> rows, String option, List<String> names) {
    Columns.require(rows.schema(), option, names);
    return Stream.of(Columns.named(names)).map(Column::isNull).reduce(Column::or).orElseThrow();
  }

  static Column isDuplicate(Dataset<Row> rows, List<String> keys) {
    Column hasNullKey = isAnyNull(rows, "rules.unique", keys);
    return functions
        .count(functions.lit(1))
        .over(Window.partitionBy(DeduplicateStage.createPartitioning(rows, keys, hasNullKey)))
        .gt(1)
        .and(functions.not(hasNullKey));
  }

  /** Returns one row with the number of rows whose key is duplicated. */
  static Dataset<Row> countDuplicates(Dataset<Row> rows, List<String> keys) {
    Column rowCount = Columns.named(COUNT_COLUMN);
    return rows.where(functions.not(isAnyNull(rows, "rules.unique", keys)))
        .groupBy(Columns.named(keys))
        .agg(functions.count(functions.lit(1)).as(COUNT_COLUMN))
        .where(rowCount.gt(1))
        .agg(functions.coalesce(functions.sum(rowCount), functions.lit(0L)));
  }

  static Dataset<Row> countMissing(
      Dataset<Row> rows, CheckRule.References reference, StageContext context) {
    ReferenceLookup lookup = createLookup(rows, "mortise$key", reference, context);
    return markJoin(
            rows.where(functions.not(lookup.hasNullKey()))
                .join(lookup.referencedKeys(), lookup.condition(), "anti"),
            context)
        .agg(functions.count(functions.lit(1)));
  }

  static Dataset<Row> flagMissing(
      Dataset<Row> rows, String flagColumn, CheckRule.References reference, StageContext context) {
    ReferenceLookup lookup = createLookup(rows, flagColumn, reference, context);
    String[] aliases = lookup.referencedKeys().columns();
    return markJoin(
            rows.join(lookup.referencedKeys().distinct(), lookup.condition(), "left"), context)
        .withColumn(
            flagColumn, Columns.named(aliases[0]).isNull().and(functions.not(lookup.hasNullKey())))
        .drop(aliases);
  }

  private static Dataset<Row> markJoin(Dataset<Row> joined, StageContext context) {
    return Joins.mark(joined, context.name(), JoinPolicy.DEFAULT);
  }

  private record ReferenceLookup(
      Dataset<Row> referencedKeys, Column condition, Column hasNullKey) {}

  private static ReferenceLookup createLookup(
      Dataset<Row> rows, String prefix, CheckRule.References reference, StageContext context) {
    Dataset<Row> referencedRows = context.rows(reference.stage());
    List<String> keyNames = reference.keys().pairs().stream().map(ColumnPairs.Pair::left).toList();
    List<String> referencedKeyNames =
        reference.keys().pairs().stream().map(ColumnPairs.Pair::right).toList();
    Column hasNullKey = isAnyNull(rows, "rules.references.keys", keyNames);
    Columns.require(referencedRows.schema(), "rules.references.keys", referencedKeyNames);
    List<String> aliases =
        IntStream.range(0, keyNames.size()).mapToObj(index -> prefix + "$" + index).toList();
    Column condition = functions.lit(true);
    for (int index = 0; index < keyNames.size(); index++) {
      DataType left = Columns.find(rows.schema(), keyNames.get(index)).orElseThrow().dataType();
      DataType right =
          Columns.find(referencedRows.schema(), referencedKeyNames.get(index))
              .orElseThrow()
              .dataType();
      if (!TypeCompatibility.isExactlyComparable(left, right)) {
        throw new OptionException(
            "rules.references.keys",
            "'%s' is %s and '%s' is %s, which do not compare exactly; cast one first"
                .formatted(
                    keyNames.get(index), left.sql(), referencedKeyNames.get(index), right.sql()));
      }
      condition =
          condition.and(
              Columns.named(keyNames.get(index)).equalTo(Columns.named(aliases.get(index))));
    }

    return new ReferenceLookup(
        referencedRows
            .select(Columns.named(referencedKeyNames))
            .toDF(aliases.toArray(String[]::new)),
        condition,
        hasNullKey);
  }
}
