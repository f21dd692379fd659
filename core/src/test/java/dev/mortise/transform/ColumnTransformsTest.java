package dev.mortise.transform;

import static dev.mortise.transform.TransformFixture.INPUT;
import static dev.mortise.transform.TransformFixture.collectRows;
import static dev.mortise.transform.TransformFixture.createTester;
import static dev.mortise.transform.TransformFixture.queryOracle;
import static dev.mortise.transform.TransformFixture.toExpressions;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.spi.Ddl;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SortKey;
import dev.mortise.testing.StageTester;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ColumnTransformsTest {
  private final StageTester tester = createTester();

  @AfterEach
  void closeTester() {
    tester.close();
  }

  @Test
  void deriveReplacesColumnAndUsesEarlierResult() {
    Dataset<Row> result =
        tester.apply(
            new DeriveStage(),
            new DeriveStage.Options(INPUT, toExpressions("n: n + 1", "m: n * 2")));

    assertThat(collectRows(result))
        .isEqualTo(queryOracle("SELECT id, k, n + 1, code, (n + 1) * 2 FROM t"));
  }

  @Test
  void dropMatchesNamesCaseInsensitively() {
    Dataset<Row> result =
        tester.apply(new DropStage(), new DropStage.Options(INPUT, List.of("K", "code")));

    assertThat(collectRows(result)).isEqualTo(queryOracle("SELECT id, n FROM t"));
  }

  @Test
  void dropRejectsUnknownColumn() {
    assertThatThrownBy(
            () -> tester.apply(new DropStage(), new DropStage.Options(INPUT, List.of("kode"))))
        .isInstanceOf(OptionException.class)
        .hasMessageContaining("no column 'kode'; did you mean 'code'?");
  }

  @Test
  void castConvertsListedColumns() {
    Dataset<Row> result =
        tester.apply(
            new CastStage(), new CastStage.Options(INPUT, Ddl.parse("code INT, n DECIMAL(4, 1)")));

    assertThat(collectRows(result)).isEqualTo(queryOracle("SELECT id, k, n, code::INT FROM t"));
  }

  @Test
  void castFailsAtUnconvertibleValue() {
    Dataset<Row> result =
        tester.apply(new CastStage(), new CastStage.Options(INPUT, Ddl.parse("k INT")));

    assertThatThrownBy(result::collectAsList)
        .hasMessageContaining("column 'k': a does not fit INT");
  }

  @Test
  void renameSwapsNames() {
    Dataset<Row> result =
        tester.apply(
            new RenameStage(), new RenameStage.Options(INPUT, Map.of("id", "n", "n", "id")));

    assertThat(result.columns()).containsExactly("n", "k", "id", "code");
    assertThat(collectRows(result)).isEqualTo(queryOracle("FROM t"));
  }

  @Test
  void renameRejectsDuplicateName() {
    assertThatThrownBy(() ->
            tester.apply(new RenameStage(), new RenameStage.Options(INPUT, Map.of("k", "ID"))))
        .isInstanceOf(OptionException.class)
        .hasMessageContaining("two columns named 'ID'");
  }

  @Test
  void windowComputesFunctionsOverOrderedPartition() {
    Dataset<Row> result =
        tester.apply(
            new WindowStage(),
            new WindowStage.Options(
                INPUT,
                List.of("k"),
                List.of(SortKey.parse("id desc")),
                toExpressions("r: rank()", "s: sum(n)")));

    assertThat(collectRows(result))
        .isEqualTo(
            queryOracle(
                "SELECT *, rank() OVER w, sum(n) OVER w FROM t WINDOW w AS (PARTITION BY k ORDER BY"
                    + " id DESC)"));
  }
}
