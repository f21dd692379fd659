package dev.mortise.golden;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Pins the state of a watermark, a file source and an scd stage. The checked-in Parquet files hold
 * the state after {@link #FIRST_BATCH}. ExactStateTest reads the older versions.
 */
class StateGoldenTest {
  private static final String HEADER = "id,city,at,amount\n";
  private static final String FIRST_BATCH =
      """
      1,Oslo,2025-03-24T08:00:00Z,1.50
      1,Oslo,2025-03-24T10:00:00Z,1.50
      2,Rome,2025-03-24T11:30:00Z,2.50
      2,Rome,2025-03-24T11:30:00Z,2.50
      3,Bern,2025-03-24T12:00:00Z,
      """;

  @TempDir private Path directory;

  @Test
  void writesState() throws IOException, SQLException {
    writeInput("inbox/first.csv", FIRST_BATCH);
    writeInput("events/first.csv", FIRST_BATCH);

    Golden.runCommand(0, "run", Golden.copyResource("state/pipeline.yaml", directory));

    String realDirectory = directory.toRealPath().toString();
    List<String> lines = new ArrayList<>();
    for (String state : List.of("watermark-state", "files-state", ".history.versions.scd")) {
      String scan = "FROM '%s/*.parquet'".formatted(directory.resolve(state));
      lines.add("# " + state);
      lines.addAll(
          Golden.queryDuckDb(
              "SELECT column_name || ' ' || column_type FROM (DESCRIBE " + scan + ")"));
      Golden.queryDuckDb("SELECT state::VARCHAR " + scan + " AS state ORDER BY 1")
          .forEach(row -> lines.add(row.replace(realDirectory, "/DIRECTORY")));
    }
    Golden.assertMatches("state/written.txt", lines);
  }

  @Test
  void readsCheckedInState() throws IOException, SQLException {
    copyDirectory("state/watermark-2", "watermark-state");
    copyDirectory("state/scd-1", ".history.versions.scd");
    copyDirectory("state/history", "history");
    Golden.queryDuckDb(
        "COPY (SELECT * REPLACE (regexp_replace(path, ':.*/inbox', ':%s/inbox') AS path) FROM '%s') TO '%s/part-00000.parquet'"
            .formatted(
                directory,
                Golden.RESOURCES.resolve("state/files-2.parquet"),
                Files.createDirectory(directory.resolve("files-state"))));
    writeInput("inbox/renamed.csv", FIRST_BATCH);
    writeInput("inbox/late.csv", "1,Kyiv,2025-03-24T09:00:00Z,1.50\n");
    writeInput("events/first.csv", FIRST_BATCH);
    writeInput(
        "events/second.csv", "2,Rome,2025-03-24T11:30:00Z,2.50\n4,Riga,2025-03-24T11:45:00Z,4\n");

    Golden.runCommand(0, "run", Golden.copyResource("state/pipeline.yaml", directory));

    assertThat(Golden.queryDuckDb("SELECT city FROM '%s/fresh/*.parquet'".formatted(directory)))
        .containsExactlyInAnyOrder("Rome", "Riga");
    assertThat(Golden.queryDuckDb("SELECT city FROM '%s/arrived/*.parquet'".formatted(directory)))
        .containsExactly("Kyiv");
    // Only the scd state records the unchanged row at 10:00, which the late change makes a version.
    assertThat(
            Golden.queryDuckDb(
                "SELECT city FROM '%s/history/*.parquet' WHERE id = 1 ORDER BY valid_from"
                    .formatted(directory)))
        .containsExactly("Oslo", "Kyiv", "Oslo");
  }

  private void copyDirectory(String resourceName, String targetName) throws IOException {
    FileUtils.copyDirectory(
        Golden.RESOURCES.resolve(resourceName).toFile(), directory.resolve(targetName).toFile());
  }

  private void writeInput(String name, String rows) throws IOException {
    Path file = directory.resolve(name);
    Files.createDirectories(file.getParent());
    Files.setLastModifiedTime(
        Files.writeString(file, HEADER + rows),
        FileTime.from(Instant.parse("2025-03-25T00:00:00Z")));
  }
}
