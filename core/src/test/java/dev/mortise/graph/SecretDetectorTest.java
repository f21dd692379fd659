package dev.mortise.graph;

import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.Secret;
import dev.mortise.spi.Source;
import dev.mortise.spi.Stage;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.transform.RenameStage;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SecretDetectorTest {
  @StageType(name = "read-service", doc = "Has options that are secret.")
  static final class ReadService implements Source<ReadService.Options> {
    record Options(
        @Option(doc = "Secret by type.") Optional<Secret> login,
        @Option(doc = "Secret by key.") Map<String, String> properties) {}

    @Override
    public Dataset<Row> read(Options options, StageContext context) {
      throw new UnsupportedOperationException();
    }
  }

  @Test
  void redactsSecretOptionsAndSettings() {
    Pipeline pipeline =
        createPipeline(
            Map.of("spark.hadoop.fs.s3a.access.key", "first", "spark.app.name", "daily"),
            ReadService.class,
            new ReadService.Options(
                Optional.of(new Secret("second")), Map.of("authToken", "third", "user", "loader")));

    assertThat(SecretDetector.redact("daily: loader sent first, second and third", pipeline))
        .isEqualTo("daily: loader sent ***, *** and ***");
    assertThat(OptionValue.listForPipeline(pipeline))
        .map(OptionValue::toString)
        .containsExactlyInAnyOrder(
            "spark.hadoop.fs.s3a.access.key=***",
            "spark.app.name=daily",
            "type=read-service",
            "login=***",
            "authToken=***",
            "user=loader");
  }

  @Test
  void doesNotRedactNewNameOfColumnNamedToken() {
    Pipeline pipeline =
        createPipeline(
            Map.of(),
            RenameStage.class,
            new RenameStage.Options(new Input("rows"), Map.of("token", "id")));

    assertThat(SecretDetector.redact("invalid id", pipeline)).isEqualTo("invalid id");
  }

  @Test
  void doesNotRedactBooleanOrBlankValues() {
    Pipeline pipeline =
        createPipeline(
            Map.of("spark.security.delegationTokens.enabled", "false"),
            ReadService.class,
            new ReadService.Options(Optional.of(new Secret("")), Map.of("password", " ")));

    assertThat(SecretDetector.redact("found false", pipeline)).isEqualTo("found false");
  }

  @ParameterizedTest
  @CsvSource({
    "password, true",
    "properties.sslPassword, true",
    "options.fs.s3a.access.key, true",
    "url, false",
    "token.issuer, false",
    "columns.token, false",
    "partitions.secret, false"
  })
  void classifiesStringOptionByPath(String path, boolean expected) {
    assertThat(SecretDetector.isSecretOption(path, String.class)).isEqualTo(expected);
  }

  @Test
  void classifiesOtherOptionsByType() {
    assertThat(SecretDetector.isSecretOption("login", Secret.class)).isTrue();
    assertThat(SecretDetector.isSecretOption("token-count", int.class)).isFalse();
  }

  @ParameterizedTest
  @CsvSource({
    "spark.sql.catalog.main.token, abc, true",
    "spark.sql.catalog.main.credential, abc, true",
    "spark.sql.catalog.main.header.Authorization, abc, true",
    "spark.sql.catalog.main.api-key, abc, true",
    "spark.sql.catalog.main.uri, jdbc:postgresql://user:abc@localhost/db, true",
    "spark.sql.catalog.main.uri, jdbc:sqlserver://localhost;pwd=abc, true",
    "spark.sql.catalog.main.uri, jdbc:postgresql://localhost/db, false",
    "spark.sql.shuffle.partitions, 200, false"
  })
  void detectsPossibleCredentialInSetting(String key, String value, boolean expected) {
    assertThat(SecretDetector.mayContainCredential(key, value)).isEqualTo(expected);
  }

  private static Pipeline createPipeline(
      Map<String, String> sparkSettings, Class<? extends Stage<?>> stageClass, Record options) {
    StageSpec stage =
        new StageSpec(
            "stage",
            StageDefinition.of(stageClass),
            options,
            List.of(),
            new Location("pipeline.yaml", 1, 1),
            List.of(),
            new SqlScope(Map.of(), Map.of()));
    return new Pipeline("pipeline", sparkSettings, Map.of(), List.of(stage));
  }
}
