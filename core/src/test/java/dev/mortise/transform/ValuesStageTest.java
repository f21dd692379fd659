package dev.mortise.transform;

import static dev.mortise.transform.TransformFixture.SPARK;
import static dev.mortise.transform.TransformFixture.createValues;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.testing.StageTester;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValuesStageTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          "1.005"           | DECIMAL(4, 2)        | column 'v': 1.005 does not fit DECIMAL(4,2)
          1.5               | INT                  | 1.5 does not fit INT
          "2025-03-24 soon" | DATE                 | does not fit DATE
          {"b": 1}          | STRUCT<a: INT>       | 'v' has no field 'b'
          [1.005]           | ARRAY<DECIMAL(4, 2)> | does not fit ARRAY
          "89014103211118510721" | DOUBLE          | does not fit DOUBLE
          "1e39"            | FLOAT                | does not fit FLOAT
          9007199254740993  | DOUBLE               | does not fit DOUBLE
          """)
  void rejectsValueThatDeclaredTypeWouldChange(String json, String type, String expectedMessage) {
    ValuesStage.Options options = createValues("[{\"v\": " + json + "}]", Optional.of("v " + type));

    try (StageTester tester = new StageTester(SPARK)) {
      assertThatThrownBy(() -> tester.read(new ValuesStage(), options).collectAsList())
          .hasMessageContaining(expectedMessage);
    }
  }
}
