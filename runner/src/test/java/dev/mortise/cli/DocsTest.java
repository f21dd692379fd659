package dev.mortise.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.Postgres;
import dev.mortise.fixtures.S3;
import dev.mortise.fixtures.Shell;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.fixtures.TestStages;
import dev.mortise.graph.StageCatalog;
import dev.mortise.spi.Plugin;
import dev.mortise.yaml.StageReference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DocsTest {
  private static List<String> readExamples(String page) throws IOException {
    String markdown = Files.readString(Shell.HOME.resolve("docs").resolve(page));
    return Pattern.compile("(?s)```yaml\n(params:.*?)```")
        .matcher(markdown)
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  @ParameterizedTest
  @CsvSource({"files.md, 5", "databases.md, 1", "tables.md, 3", "s3.md, 1", "spark-sources.md, 1"})
  void connectorExamplesRoundTripRows(String page, int copyCount, @TempDir Path directory)
      throws Exception {
    assumeTrue(
        page.equals("tables.md") == TestSpark.HAS_ICEBERG,
        "Spark41IT runs the examples with Iceberg");
    List<String> arguments = new ArrayList<>(List.of("-p", "dir=" + directory));
    if (page.equals("databases.md")) {
      Postgres.start();
      Files.writeString(directory.resolve("password"), Postgres.PASSWORD + "\n");
      arguments.add("-purl=" + Postgres.getUrl());
    } else if (page.equals("s3.md")) {
      S3.start();
      Files.writeString(directory.resolve("s3-secret"), S3.SECRET);
      arguments.add("-pendpoint=" + S3.getSettings().get("fs.s3a.endpoint"));
    }
    for (String example : readExamples(page)) {
      new Job(directory).run(example, arguments.toArray(String[]::new)).assertSucceeded();
    }
    Path copy = page.equals("s3.md") ? S3.download("cities", directory) : directory.resolve("copy");
    assertThat(
            Oracle.queryRows(
                "SELECT id, city, count(*) FROM " + Oracle.scanParquet(copy) + " GROUP BY ALL"))
        .containsExactly("1|Oslo|" + copyCount, "2|Riga|" + copyCount);
  }

  @Test
  void stageReferenceMatchesCatalog() {
    List<Plugin> builtInPlugins =
        ServiceLoader.load(Plugin.class).stream()
            .map(ServiceLoader.Provider::get)
            .filter(plugin -> !plugin.getClass().getPackage().equals(TestStages.class.getPackage()))
            .toList();
    assertThat(Shell.HOME.resolve("docs/reference.md"))
        .as("run: bin/mortise schema --reference > docs/reference.md")
        .content(UTF_8)
        .isEqualTo(StageReference.of(new StageCatalog(builtInPlugins)));
  }
}
