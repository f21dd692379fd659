package dev.mortise.transform;

import static dev.mortise.transform.TransformFixture.INPUT;
import static dev.mortise.transform.TransformFixture.collectRows;
import static dev.mortise.transform.TransformFixture.createTester;
import static dev.mortise.transform.TransformFixture.createValues;
import static dev.mortise.transform.TransformFixture.queryOracle;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.spi.Input;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SqlExpression;
import dev.mortise.testing.StageTester;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ReshapeTransformsTest {
  private final StageTester tester = createTester();

  @AfterEach
  void closeTester() {
    tester.close();
  }

  @Test
  void pivotCreatesColumnForEachValue() {
    List<String> values = List.of("1", "2", "3", "4", "5", "6");
    String cells =
        values.stream().map("max(n) FILTER (id = %s)"::formatted).collect(Collectors.joining(", "));

    Dataset<Row> result =
        tester.apply(
            new PivotStage(),
            new PivotStage.Options(INPUT, List.of("k"), "id", values, new SqlExpression("max(n)")));

    assertThat(collectRows(result))
        .isEqualTo(queryOracle("SELECT k, " + cells + " FROM t GROUP BY k"));
  }

  @Test
  void pivotFailsAtUnlistedValue() {
    Dataset<Row> result =
        tester.apply(
            new PivotStage(),
            new PivotStage.Options(
                INPUT, List.of(), "k", List.of("a"), new SqlExpression("count(*)")));

    assertThatThrownBy(result::collectAsList)
        .hasMessageContaining("b is not among the pivot's values");
  }

  @Test
  void unpivotCreatesRowForEachColumn() {
    assertThat(collectRows(unpivot("k", "code")))
        .isEqualTo(
            queryOracle("SELECT id, n, 'k', k FROM t UNION ALL SELECT id, n, 'code', code FROM t"));
  }

  @Test
  void unpivotRejectsMixedTypes() {
    assertThatThrownBy(() -> unpivot("n", "code"))
        .isInstanceOf(OptionException.class)
        .hasMessageContaining("of one type");
  }

  @Test
  void explodeAndFlattenKeepRowsWithEmptyArray() {
    String json =
        """
        [{"id": 1, "day": "2025-03-24", "items": [{"sku": "A", "size": {"w": 1.5}}, {"sku": "B"}]},
         {"id": 2, "items": []}]
        """;
    tester.input(
        "nested", tester.read(new ValuesStage(), createValues(json, Optional.of("day DATE"))));
    tester.input(
        "lines",
        tester.apply(
            new ExplodeStage(),
            new ExplodeStage.Options(
                new Input("nested"), "items", Optional.of("item"), Optional.of("line"), true)));

    Dataset<Row> result =
        tester.apply(
            new FlattenStage(), new FlattenStage.Options(new Input("lines"), List.of(), "_"));

    assertThat(result.columns()).containsExactly("id", "day", "line", "item_sku", "item_size_w");
    assertThat(collectRows(result))
        .containsExactly("1|2025-03-24|1|A|1.5", "1|2025-03-24|2|B|NULL", "2|NULL|NULL|NULL|NULL");
  }

  private Dataset<Row> unpivot(String... columns) {
    return tester.apply(
        new UnpivotStage(), new UnpivotStage.Options(INPUT, List.of(columns), "name", "value"));
  }
}
