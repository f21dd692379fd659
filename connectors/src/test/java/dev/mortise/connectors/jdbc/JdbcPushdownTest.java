package dev.mortise.connectors.jdbc;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.connectors.jdbc.client.DatabaseTable;
import dev.mortise.fixtures.Postgres;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spi.Secret;
import dev.mortise.testing.StageTester;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.TimestampType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * A filter returns the same rows whether or not it is pushed down to PostgreSQL, in any time zone.
 */
class JdbcPushdownTest {
  /** For each column, its type and its values. */
  private static final Map<String, List<String>> COLUMNS = new LinkedHashMap<>();

  static {
    COLUMNS.put("small smallint", List.of("-32768", "0", "32767"));
    COLUMNS.put("whole integer", List.of("-2147483648", "7", "2147483647"));
    COLUMNS.put(
        "big bigint", List.of("-9223372036854775808", "9007199254740993", "9007199254740992"));
    COLUMNS.put("single real", List.of("0.1", "NaN", "-0", "Infinity"));
    COLUMNS.put("dbl float8", List.of("0.1", "NaN", "-0", "0", "-Infinity", "5e-324"));
    COLUMNS.put("fixed numeric(9, 2)", List.of("-0.01", "12.50", "9999999.99"));
    COLUMNS.put("free numeric", List.of("0.33333333333333333333", "1e10", "12.5"));
    COLUMNS.put("flag boolean", List.of("true", "false"));
    COLUMNS.put(
        "words text COLLATE \"und-x-icu\"",
        List.of("", "a", "a ", "B", "b", "C:\\tmp", "100%", "_x", "ä", "😀", "\uFF5E", "it's"));
    COLUMNS.put("padded char(3)", List.of("a", "a b", ""));
    COLUMNS.put("kind mood", List.of("z", "a"));
    COLUMNS.put(
        "code uuid",
        List.of("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "00000000-0000-0000-0000-000000000000"));
    COLUMNS.put("doc jsonb", List.of("null", "{\"a\": 1}"));
    COLUMNS.put("clock time", List.of("24:00:00", "00:00:00.5"));
    COLUMNS.put("bytes bytea", List.of("\\x", "\\x00ff", "\\x7f"));
    COLUMNS.put(
        "day date",
        List.of(
            "0044-03-15 BC",
            "1582-10-10",
            "1582-10-15",
            "1900-01-01",
            "2011-12-30",
            "2011-12-31",
            "2018-11-04",
            "2025-03-24",
            "10000-01-01"));
    COLUMNS.put(
        "local timestamp",
        List.of(
            "0044-03-15 12:00 BC",
            "1582-10-10 00:00",
            "2025-03-30 02:30",
            "2025-10-26 02:30:00.000001"));
    COLUMNS.put(
        "at timestamptz",
        List.of(
            "1582-10-10 00:00Z",
            "1893-03-31 23:30Z",
            "1969-12-31 23:59:59.999999Z",
            "2025-10-26 00:30Z",
            "2025-10-26 01:30Z"));
    COLUMNS.put("times timestamp[]", List.of("{\"2025-03-30 02:30\"}", "{}", "{NULL}"));
  }

  private static final int ROW_COUNT = 14;

  @BeforeAll
  static void createTable() throws Exception {
    Postgres.start();
    Postgres.execute(
        "CREATE SCHEMA pushdown; SET search_path = pushdown; CREATE TYPE mood AS ENUM ('z', 'a'); CREATE TABLE t (id int, %s); INSERT INTO t VALUES %s"
            .formatted(
                String.join(", ", COLUMNS.keySet()),
                IntStream.range(0, ROW_COUNT)
                    .mapToObj(row ->
                        COLUMNS.values().stream()
                            .map(values ->
                                row < values.size()
                                    ? "'" + values.get(row).replace("'", "''") + "'"
                                    : "NULL")
                            .collect(joining(", ", "(" + row + ", ", ")")))
                    .collect(joining(", "))));
  }

  private static void runWithTable(
      String jvmZone, String sessionZone, Consumer<Dataset<Row>> test) {
    SparkSession spark = TestSpark.SESSION.newSession();
    spark.conf().set("spark.sql.session.timeZone", sessionZone);
    spark.conf().set("spark.sql.codegen.wholeStage", false);
    Database database =
        new Database(
            Postgres.getUrl(),
            Optional.of("etl"),
            Optional.of(new Secret(Postgres.PASSWORD)),
            Map.of());
    JvmTimeZone.runWith(
        jvmZone,
        () -> {
          try (StageTester tester = new StageTester(spark)) {
            test.accept(
                tester.read(
                    new ReadJdbc(),
                    new ReadJdbc.Options(
                        database,
                        Optional.of(DatabaseTable.parse("pushdown.t")),
                        Optional.empty(),
                        Optional.empty(),
                        Optional.empty(),
                        100,
                        false)));
          }
        });
  }

  private static List<String> collectSorted(Dataset<Row> rows) {
    return rows.collectAsList().stream().map(row -> row.mkString("|")).sorted().toList();
  }

  @ParameterizedTest
  @CsvSource({
    "UTC, UTC",
    "Europe/Berlin, UTC",
    "Pacific/Apia, Europe/Berlin",
    "America/Sao_Paulo, -03:30"
  })
  void evaluatesPushedFiltersLikeSpark(String jvmZone, String sessionZone) {
    Random random = new Random((jvmZone + sessionZone).hashCode());
    runWithTable(
        jvmZone,
        sessionZone,
        table -> {
          Dataset<Row> copy = table.localCheckpoint();
          List<List<String>> literals = new ArrayList<>();
          List<StructField> fields =
              List.of(table.schema().fields()).subList(1, table.schema().size());
          for (StructField field : fields) {
            boolean isInstant = field.dataType() instanceof TimestampType;
            literals.add(
                collectSorted(
                        copy.where(field.name() + " IS NOT NULL")
                            .selectExpr(
                                "hex(string(%s))"
                                    .formatted(isInstant ? "unix_micros(at)" : field.name())))
                    .stream()
                    .map(hex ->
                        isInstant
                            ? "timestamp_micros(bigint(string(X'%s')))".formatted(hex)
                            : "try_cast(string(X'%s') AS %s)"
                                .formatted(hex, field.dataType().sql()))
                    .map(literal ->
                        field.dataType() instanceof ArrayType
                            ? "array(TIMESTAMP_NTZ '2025-03-30 02:30:00')"
                            : literal)
                    .toList());
          }
          IntFunction<String> createFilter =
              column -> {
                String name = fields.get(column).name();
                Supplier<String> literal =
                    () -> literals.get(column).get(random.nextInt(literals.get(column).size()));
                return switch (random.nextInt(8)) {
                  case 0 -> name + (random.nextBoolean() ? " IS NULL" : " IS NOT NULL");
                  case 1 ->
                      "%s %s (%s, %s)"
                          .formatted(
                              name,
                              random.nextBoolean() ? "IN" : "NOT IN",
                              literal.get(),
                              literal.get());
                  case 2 ->
                      "startswith(string(%s), left(string(%s), 3))".formatted(name, literal.get());
                  default ->
                      name
                          + List.of(" = ", " != ", " < ", " <= ", " > ", " >= ", " <=> ")
                              .get(random.nextInt(7))
                          + literal.get();
                };
              };
          List<String> filters = new ArrayList<>();
          for (int round = 0; round < 5 * fields.size(); round++) {
            String simple = createFilter.apply(round % fields.size());
            String filter =
                random.nextInt(4) > 0
                    ? simple
                    : "NOT (%s %s %s)"
                        .formatted(
                            simple,
                            random.nextBoolean() ? "AND" : "OR",
                            createFilter.apply(random.nextInt(fields.size())));

            filters.add(filter);
          }
          // One query evaluates every filter in Spark, each as a column after the id.
          List<Row> matches =
              copy.selectExpr(
                      Stream.concat(Stream.of("id"), filters.stream()).toArray(String[]::new))
                  .collectAsList();
          for (int index = 0; index < filters.size(); index++) {
            int columnIndex = index + 1;
            List<String> expectedIds =
                matches.stream()
                    .filter(row -> Boolean.TRUE.equals(row.get(columnIndex)))
                    .map(row -> Integer.toString(row.getInt(0)))
                    .sorted()
                    .toList();
            assertThat(collectSorted(table.where(filters.get(index)).select("id")))
                .as(filters.get(index))
                .isEqualTo(expectedIds);
          }
        });
  }

  @Test
  void readsValuesIndependentlyOfJvmZone() {
    runWithTable(
        "Europe/Berlin",
        "UTC",
        table -> {
          assertThat(
                  collectSorted(
                      table
                          .where("at >= timestamp'2025-10-26 00:15:00Z'")
                          .selectExpr("string(at)")))
              .containsExactly("2025-10-26 00:30:00", "2025-10-26 01:30:00");
          assertThat(collectSorted(table.where("startswith(words, 'C:\\\\')").select("words")))
              .containsExactly("C:\\tmp");
          assertThat(
                  collectSorted(table.where("day <= date'1582-10-10'").selectExpr("string(day)")))
              .containsExactly("-0043-03-15", "1582-10-10");
          assertThat(collectSorted(table.where("id = 0").selectExpr("string(times)", "string(at)")))
              .containsExactly("[2025-03-30 02:30:00]|1582-10-10 00:00:00");
        });
  }

  @Test
  void pushesFiltersDown() {
    Postgres.execute("INSERT INTO pushdown.t (id, day) VALUES (99, 'infinity')");
    try {
      // Reading the new row is an error, so this succeeds only if the database filters it out.
      runWithTable(
          "Europe/Berlin",
          "UTC",
          table -> {
            for (String filter :
                List.of(
                    "words = 'it\\'s'",
                    "at > timestamp'2025-10-26 01:00:00Z'",
                    "day = date'2025-03-24'",
                    "fixed < 0")) {
              assertThat(collectSorted(table.where(filter).selectExpr("string(day)")))
                  .as(filter)
                  .hasSize(1);
            }
          });
    } finally {
      Postgres.execute("DELETE FROM pushdown.t WHERE id = 99");
    }
  }
}
