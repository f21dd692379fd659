package dev.mortise.yaml;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ParametersTest {

  private static String formatPipeline(String header, String query, String label) {
    return header
        + "\nstages:\n  result: {type: sql, query: \""
        + query
        + "\"}\n"
        + "  publish: {type: test-sink, input: result, label: %s}\n".formatted(label);
  }

  @Test
  void reportsInvalidArgumentAndUnknownProfileTogether() {
    String pipeline =
        formatPipeline(
            "params: {minimum: {type: int, default: 9}}\nprofiles: {prod: {params: {minimum: 10}}}",
            "SELECT :minimum",
            "x");

    assertThat(
            new TestLoader(pipeline)
                .withParameter("minimum", "1 OR 1")
                .withProfile("prd")
                .loadInvalid())
        .contains("'1 OR 1' is not a whole number", "did you mean 'prod'?");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM IDENTIFIER(:name)",
        "SELECT IDENTIFIER('a' || :name)",
        "SELECT ${name}",
        "SELECT '${today - 1d}'"
      })
  void rejectsParameterThatWouldChangeStatement(String query) {
    assertThat(new TestLoader(formatPipeline("params: {name: x}", query, "x")).loadInvalid())
        .contains("a value");
  }

  @Test
  void rejectsSecretInSql() {
    assertThat(
            new TestLoader(formatPipeline("secrets: {key: {env: KEY}}", "SELECT :key", "x"))
                .loadInvalid())
        .contains("would expose the secret 'key'");
  }

  @Test
  void rejectsSecretInUnredactedOption() {
    assertThat(
            new TestLoader(formatPipeline("secrets: {key: {env: KEY}}", "SELECT 1", "'/${key}'"))
                .loadInvalid())
        .contains("would expose the secret 'key'");
  }
}
