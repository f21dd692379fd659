package dev.mortise.connectors.jdbc.dialect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.connectors.jdbc.client.ColumnMapping;
import dev.mortise.connectors.jdbc.client.DatabaseColumn;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import org.junit.jupiter.api.Test;

class GenericDialectTest {
  /** Oracle describes a NUMBER with no scale as precision 0 and scale -127. */
  @Test
  void numberWithoutScaleIsExactOrAnError() throws SQLException {
    ColumnMapping mapping =
        new GenericDialect("jdbc:oracle:")
            .mapColumn(new DatabaseColumn("n", "number", Types.NUMERIC, 0, -127, true), "n");
    try (Connection database = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = database.createStatement();
        ResultSet row =
            statement.executeQuery(
                "SELECT 0.123456789012345, 0.1234567890123456789012, 123456789012345678901234.0")) {
      assertThat(row.next()).isTrue();

      assertThat(mapping.reader().read(row, 1)).isEqualTo(new BigDecimal("0.123456789012345"));
      assertThatThrownBy(() -> mapping.reader().read(row, 2))
          .hasMessageContaining("does not fit DECIMAL(38,18)");
      assertThatThrownBy(() -> mapping.reader().read(row, 3))
          .hasMessageContaining("does not fit DECIMAL(38,18)");
    }
  }
}
