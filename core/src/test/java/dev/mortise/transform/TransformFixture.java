package dev.mortise.transform;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spi.Data;
import dev.mortise.spi.Ddl;
import dev.mortise.spi.Input;
import dev.mortise.spi.SqlExpression;
import dev.mortise.testing.StageTester;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** One input table, in Spark for the stage under test and in DuckDB for the expected rows. */
final class TransformFixture {
  static final Input INPUT = new Input("t");
  static final SparkSession SPARK = createSession();

  private static final String INPUT_QUERY =
      "SELECT * FROM (VALUES (1, 'a', 10, '007'), (2, 'a', 30, '8'), (3, 'b', 30, NULL), (4, 'b',"
          + " 30, '9'), (5, NULL, NULL, '1'), (6, NULL, 5, '2')) t(id, k, n, code)";
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

  private TransformFixture() {}

  private static SparkSession createSession() {
    SparkSession session = TestSpark.SESSION.newSession();
    session.conf().set("spark.sql.shuffle.partitions", 2);
    return session;
  }

  static StageTester createTester() {
    return new StageTester(SPARK).input(INPUT.name(), SPARK.sql(INPUT_QUERY));
  }

  /** Runs a DuckDB query in which the input is the table {@code t}. */
  static List<String> queryOracle(String query) {
    return Oracle.queryRows("WITH t AS (" + INPUT_QUERY + ") " + query);
  }

  /** Returns the rows in the format of {@link Oracle#queryRows}. */
  static List<String> collectRows(Dataset<Row> rows) {
    return rows.collectAsList().stream()
        .map(row ->
            IntStream.range(0, row.size())
                .mapToObj(index -> formatValue(row.get(index)))
                .collect(Collectors.joining("|")))
        .sorted()
        .toList();
  }

  private static String formatValue(Object value) {
    return value instanceof BigDecimal number
        ? number.stripTrailingZeros().toPlainString()
        : Objects.toString(value, "NULL");
  }

  /** Creates the options of a {@code values} stage from a JSON array of rows. */
  static ValuesStage.Options createValues(String json, Optional<String> schema) {
    try {
      return new ValuesStage.Options(
          JSON.readTree(json).valueStream().map(Data::new).toList(), schema.map(Ddl::parse));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Parses definitions of the form {@code name: expression}, and keeps their order. */
  static Map<String, SqlExpression> toExpressions(String... definitions) {
    Map<String, SqlExpression> expressions = new LinkedHashMap<>();
    for (String definition : definitions) {
      String[] parts = definition.split(": ", 2);
      expressions.put(parts[0], new SqlExpression(parts[1]));
    }
    return expressions;
  }
}
