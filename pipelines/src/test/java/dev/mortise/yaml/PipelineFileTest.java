package dev.mortise.yaml;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.graph.Pipeline;
import dev.mortise.graph.StageSpec;
import dev.mortise.join.SkewOptions;
import dev.mortise.spi.ByteSize;
import dev.mortise.spi.ColumnPairs;
import dev.mortise.spi.SqlExpression;
import dev.mortise.transform.DeriveStage;
import dev.mortise.transform.JoinStage;
import dev.mortise.yaml.TestLoader.TestSink;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PipelineFileTest {
  private static final String SOURCE = "stages:\n  a: {type: sql, query: SELECT 1 AS id}\n";
  private static final String SINK = "  z: {type: test-sink, input: a}\n";

  private static Pipeline load(String yaml) {
    return new TestLoader(yaml).load();
  }

  private static List<String> listErrors(String yaml) {
    return new TestLoader(yaml).loadInvalid().lines().toList();
  }

  private static Record getOptions(Pipeline pipeline, String stage) {
    return pipeline.stages().stream()
        .filter(spec -> spec.name().equals(stage))
        .findFirst()
        .orElseThrow()
        .options();
  }

  @Test
  void reportsAllErrorsInFileOrder() {
    assertThat(
            listErrors(
                """
                params:
                  day:
                spark:
                  spark.sql.adaptive.skewJoin.threshold: 64MB
                stages:
                  users: {type: sql, query: SELECT * FROM loop}
                  loop: {type: filter, input: users, condition: day = :dy}
                  matched:
                    type: join
                    stratgy: auto
                    left: usrs
                    right: users
                    right: users
                    keys: [id]
                    skew: {threshold: 256}
                  other: {type: selct}
                """))
        .containsExactly(
            "nightly.yaml:2:3: parameter 'day' needs a value; pass -p day=VALUE",
            "nightly.yaml:4:3: Spark has no setting 'spark.sql.adaptive.skewJoin.threshold'; did"
                + " you mean 'spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes'?",
            "nightly.yaml:7:31: stages form a cycle: users -> loop -> users",
            "nightly.yaml:7:49: 'condition' of filter 'loop' uses 'dy', which is not declared under"
                + " params; did you mean 'day'?",
            "nightly.yaml:10:5: join 'matched' has no option 'stratgy'; did you mean 'strategy'?",
            "nightly.yaml:11:11: join 'matched' reads unknown stage 'usrs'; did you mean 'users'?",
            "nightly.yaml:13:5: duplicate key 'right' in stage 'matched'; it is first defined on"
                + " line 12",
            "nightly.yaml:15:23: 'skew.threshold' of join 'matched': '256' needs a unit (B, KB, MB,"
                + " GB or TB), such as 256MB",
            "nightly.yaml:16:17: there is no stage type 'selct'; did you mean 'select'?");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          b: {type: sql, query: DROP TABLE a} | Syntax error
          b: {type: sql, query: "SELECT '${p}'"} | write :p
          b: {type: join, left: a, right: a} | needs 'keys' or a 'condition'
          b: {type: join, left: a, right: a, keys: id, skew: {factor: 0.5}} | :5:63: join 'b': the skew factor must be at least 1
          b: {type: join, left: a, right: a, keys: id, how: outer} | choose from inner, left
          b: {type: filter, input: a} | filter 'b' needs the option 'condition'
          b: {type: filter, input: z, condition: true} | is a sink and has no output
          b: {type: filter, input: a.bad, condition: true} | has no output 'a.bad'
          b: {type: test-sink, input: a, label: !!java.io.File [x]} | not valid YAML
          b: {type: test-sink, input: a, label: !secret x} | has a tag
          b: {type: test-sink, input: a, label: "${q}"} | uses 'q', which is not declared
          A: {type: test-sink, input: a} | differ only in case
          """)
  void reportsInvalidStage(String stage, String message) {
    assertThat(listErrors("params: {p: 1}\n" + SOURCE + SINK + "  " + stage))
        .singleElement()
        .asString()
        .contains(message);
  }

  @Test
  void parsesScalarsByOptionTypeAndMergesDefaults() {
    Pipeline pipeline =
        load(
            """
            params: {code: 007, where: "${pipeline.dir}/${code}"}
            defaults:
              join: {broadcast-threshold: 1.5GB, skew: {factor: 3, mode: split}}
            x-shared: &shared {type: join, left: a, right: a}
            stages:
              z: {type: test-sink, input: j, label: "${where} $${kept}"}
              j: {<<: *shared, keys: {id: no}, skew: {mode: off}}
              a: {type: sql, query: "WITH j AS (SELECT 1 AS z) SELECT z FROM j"}
            """);

    assertThat(pipeline.stages()).extracting(StageSpec::name).containsExactly("a", "j", "z");
    assertThat(((TestSink.Options) getOptions(pipeline, "z")).label())
        .contains("/jobs/007 ${kept}");
    JoinStage.Options join = (JoinStage.Options) getOptions(pipeline, "j");
    assertThat(join.keys().orElseThrow().pairs()).containsExactly(new ColumnPairs.Pair("id", "no"));
    assertThat(join.broadcastThreshold()).contains(new ByteSize(1_610_612_736));
    assertThat(join.skew().mode()).isEqualTo(SkewOptions.Mode.OFF);
    assertThat(join.skew().factor()).contains(3.0);
  }

  @Test
  void acceptsSparkKeysOfCatalogsAndExtensions() {
    String settings =
        """
        spark:
          spark.sql.catalog.lake.warehouse: /lake
          spark.sql.extensions: com.example.Extensions
          spark.sql.example.enabled: true
          spark.sql.autoBroadcastJoinThreshold: -1
          spark.executor.memory: 4g
        """;

    assertThat(load(settings + SOURCE + SINK).sparkSettings()).hasSize(5);
    assertThat(
            listErrors(
                settings
                    + "  spark.sql.shuffle.partitions: many\n  spark.sql.adaptve.enabled: true\n"
                    + SOURCE
                    + SINK))
        .hasSize(2);
  }

  @Test
  void validatesCommandLineParametersAndSettings() {
    assertThat(
            new TestLoader(SOURCE + SINK)
                .withParameter("day", "1")
                .withSparkSetting("spark.sql.shuffle.partition", "4")
                .loadInvalid())
        .contains(
            "-p: the pipeline has no parameter 'day'",
            "--conf: Spark has no setting 'spark.sql.shuffle.partition'; did you mean"
                + " 'spark.sql.shuffle.partitions'?");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE"})
  void readsFileWithByteOrderMarkAndCrLf(String encoding) {
    byte[] saved =
        ("\uFEFF" + SOURCE + "  z: {type: test-sink, input: a, label: Zoë}\n")
            .replace("\n", "\r\n")
            .getBytes(Charset.forName(encoding));

    assertThat(((TestSink.Options) getOptions(new TestLoader(saved).load(), "z")).label())
        .contains("Zoë");
  }

  @Test
  @Timeout(10)
  void rejectsFilesThatExceedLimits() {
    assertThat(listErrors("#".repeat(5 << 20))).singleElement().asString().contains("at most 4 MB");
    assertThat(listErrors("stages: " + "[".repeat(100)))
        .singleElement()
        .asString()
        .containsIgnoringCase("nesting depth");
    String doubling =
        IntStream.range(1, 40)
            .mapToObj(i -> "  p%d: ${p%d}${p%2$d}\n".formatted(i, i - 1))
            .collect(joining());
    assertThat(listErrors("params:\n  p0: x\n" + doubling + SOURCE + SINK))
        .singleElement()
        .asString()
        .contains("exceeds 65536 characters");
  }

  @Test
  @Timeout(10)
  void rejectsExponentialAliasExpansion() {
    String aliases =
        IntStream.range(1, 30)
            .mapToObj(level -> "x-%1$d: &a%1$d [*a%2$d, *a%2$d]\n".formatted(level, level - 1))
            .collect(joining());

    assertThat(
            new TestLoader(
                    "x-0: &a0 [1]\n"
                        + aliases
                        + "stages:\n  a: {type: values, rows: [{v: *a29}]}\n"
                        + SINK)
                .loadInvalid())
        .contains("too large or too deep");
  }

  @Test
  void keepsMergedKeysInTheirPosition() {
    Pipeline pipeline =
        load(
            """
            x-shared: &shared {cents: n * 100, euros: cents / 100}
            stages:
              a: {type: sql, query: SELECT 1 AS n}
              b: {type: derive, input: a, columns: {first: n, <<: *shared, tax: euros / 5, cents: n}}
              z: {type: test-sink, input: b}
            """);

    assertThat(((DeriveStage.Options) getOptions(pipeline, "b")).columns())
        .containsExactly(
            Map.entry("first", new SqlExpression("n")),
            Map.entry("cents", new SqlExpression("n")),
            Map.entry("euros", new SqlExpression("cents / 100")),
            Map.entry("tax", new SqlExpression("euros / 5")));
  }

  @Test
  void rejectsUnquotedNullWordAsList() {
    assertThat(
            listErrors(
                "stages: {a: {type: sql, query: SELECT 1 AS n}, b: {type: drop, input: a, columns:"
                    + " NULL}}"))
        .singleElement()
        .asString()
        .contains("quote NULL to make it text");
  }
}
