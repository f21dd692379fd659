package dev.mortise.verify;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SequenceWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes differing rows as JSON Lines. Rows never go to the log. */
final class DiffFile {
  private DiffFile() {}

  static void write(RowDiff diff, List<OutputColumn> columns, OutputStream file)
      throws IOException {
    try (SequenceWriter lines =
        new ObjectMapper().writer().withRootValueSeparator("\n").writeValues(file)) {
      for (RowDiff.Entry entry : diff.getEntries()) {
        Map<String, Object> line = new LinkedHashMap<>();
        line.put(
            "difference",
            entry.actual() == null ? "missing" : entry.expected() == null ? "extra" : "changed");
        line.put("count", entry.count());
        if (entry.expected() != null) {
          line.put("expected", toNamedValues(columns, entry.expected()));
        }
        if (entry.actual() != null) {
          line.put("actual", toNamedValues(columns, entry.actual()));
        }
        lines.write(line);
      }
    }
  }

  private static Map<String, @Nullable Object> toNamedValues(
      List<OutputColumn> columns, List<@Nullable Object> values) {
    Map<String, @Nullable Object> row = new LinkedHashMap<>();
    for (int index = 0; index < columns.size(); index++) {
      row.put(columns.get(index).name(), values.get(index));
    }
    return row;
  }
}
