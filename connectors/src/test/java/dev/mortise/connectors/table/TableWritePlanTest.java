package dev.mortise.connectors.table;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.connectors.write.TableMode;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TableWritePlanTest {
  private static final ObjectMapper JSON = new ObjectMapper();

  @Test
  void keepsStoredFormat() throws IOException {
    String storedJson =
        """
        {"mode":"MERGE","keys":["id"],"partitions":[{"day":"1"}],"settings":{"k":"v"},"baseVersion":"3",\
        "exclusive":true,"stagedDirectory":"file:/s","stagedFileCount":2,"schema":"{}"}\
        """;
    TableWritePlan plan =
        new TableWritePlan(
            TableMode.MERGE,
            List.of("id"),
            List.of(Map.of("day", "1")),
            Map.of("k", "v"),
            "3",
            true,
            "file:/s",
            2,
            "{}",
            null);

    assertThat(JSON.writeValueAsString(plan)).isEqualTo(storedJson);
    assertThat(JSON.readValue(storedJson, TableWritePlan.class)).isEqualTo(plan);
  }

  @Test
  void keepsStoredModeNames() throws IOException {
    assertThat(
            JSON.readValue(
                "[\"APPEND\",\"OVERWRITE\",\"OVERWRITE_ALL\",\"MERGE\",\"UPSERT\",\"FAIL\"]",
                TableMode[].class))
        .containsExactly(TableMode.values());
  }
}
