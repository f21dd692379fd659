package dev.mortise.connectors.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.math.BigDecimal;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NumberParserTest {
  @ParameterizedTest
  @CsvSource({"9007199254740993, DOUBLE", "89014103211118510721, DOUBLE", "16777217, FLOAT"})
  void rejectsIntegerThatWouldBeRounded(BigDecimal number, String type) {
    assertThatThrownBy(() -> NumberParser.convertExactly(number, DataType.fromDDL(type)))
        .hasMessageContaining("does not fit " + type);
  }

  @ParameterizedTest
  @CsvSource({
    "9007199254740992, 9.007199254740992E15",
    "100000000000000000000000, 1e23",
    "18446744073709551616, 1.8446744073709552E19",
    "0.12345678901234567891, 0.12345678901234568"
  })
  void acceptsFractionAndIntegerThatReadsBackUnchanged(BigDecimal number, double expected) {
    assertThat(NumberParser.convertExactly(number, DataTypes.DoubleType)).isEqualTo(expected);
  }
}
