package dev.mortise.connectors.json;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.fixtures.Fuzzer;
import dev.mortise.fixtures.TextFuzzing;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JsonFuzzTest {
  private static final StructType COLUMNS =
      StructType.fromDDL("id BIGINT, note STRING, amount DECIMAL(10, 2), day DATE");
  private static final ObjectMapper WRITER = new ObjectMapper();

  @Test
  void readsEveryLayoutExactlyAndAcceptsOnlyValidJson(@TempDir Path directory) {
    Path file = directory.resolve("rows.json");
    Fuzzer.repeat(
        1_000,
        random -> {
          JsonFormat format =
              new JsonFormat(TextFuzzing.OPTIONS, random.nextBoolean(), new StructType());
          int layout = random.nextInt(3);
          List<List<String>> expected = new ArrayList<>();
          List<String> records = new ArrayList<>();
          for (int row = 0, count = random.nextInt(8); row < count; row++) {
            String note = random.nextInt(5) == 0 ? null : TextFuzzing.createText(random);
            BigDecimal amount = BigDecimal.valueOf(random.nextInt(2_000_000) - 1_000_000, 2);
            String day = LocalDate.ofEpochDay(random.nextInt(40_000)).toString();
            expected.add(Arrays.asList("" + row, note, amount.toString(), day));
            JsonNode record =
                WRITER
                    .createObjectNode()
                    .put("day", day)
                    .put(random.nextBoolean() ? "ID" : "id", row)
                    .put("note", note)
                    .put("amount", amount);
            records.add(layout == 0 ? record.toString() : record.toPrettyString());
          }
          String text =
              layout == 2
                  ? "[" + String.join(",", records) + "]"
                  : String.join(random.nextBoolean() ? "\n" : "\r\n", records);
          assertThat(TextFuzzing.read(format, COLUMNS, file, text)).as(text).contains(expected);

          String damaged = Fuzzer.mutate(text, random);
          Optional<List<List<String>>> rows = TextFuzzing.read(format, COLUMNS, file, damaged);
          if (rows.isPresent()) {
            List<JsonNode> values =
                WRITER
                    .readValues(
                        WRITER.createParser(damaged.replaceFirst("^\ufeff", "")), JsonNode.class)
                    .readAll();
            assertThat(rows.get())
                .as(damaged)
                .hasSize(
                    values.stream().mapToInt(value -> value.isArray() ? value.size() : 1).sum());
          }
        });
  }
}
