package dev.mortise.golden;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Pins each key path of report.json with its JSON type, and the values of its enumerations. */
class ReportGoldenTest {
  private static final Pattern ENUMERATION_PATH =
      Pattern.compile(
          ".*\\.(version|engine|status|how|requested|planned|executed|handling|of|rangesOf|emptySide|cause|published)");

  @TempDir private Path directory;

  @Test
  void writesReportOfRunningAndSucceededRun() throws IOException {
    Files.writeString(directory.resolve("names.csv"), "id,name\n1,a\n2,b\n");

    run(0, Golden.copyResource("report/succeeded.yaml", directory), "-pdirectory=" + directory);

    assertShape("report/running.txt", directory.resolve("running/report.json"));
    assertShape("report/succeeded.txt", directory.resolve("report/report.json"));
  }

  @Test
  void writesReportAndDifferencesOfFailedVerification() throws IOException {
    run(3, Golden.copyResource("report/mismatch.yaml", directory), "--no-hide-keys");

    Path report = directory.resolve("report/report.json");
    assertShape("report/mismatch.txt", report);
    JsonNode file =
        Golden.JSON.readTree(report.toFile()).requiredAt("/joins/0/verification/differences/file");
    assertThat(Path.of(file.asText()))
        .startsWith(directory.resolve(".out.mortise/rejected"))
        .hasContent(
            """
            {"difference":"changed","count":1,"expected":{"id":1,"adaptive":false,"right.id":1},"actual":{"id":1,"adaptive":true,"right.id":1}}
            """);
  }

  @Test
  void writesReportOfInvalidPipeline() throws IOException {
    run(
        2,
        Files.writeString(directory.resolve("invalid.yaml"), "stages: {a: {type: absent}}"),
        "--no-verify");

    assertShape("report/invalid.txt", directory.resolve("report/report.json"));
  }

  private void run(int expectedExitCode, Path pipeline, String option) throws IOException {
    Golden.runCommand(
        expectedExitCode,
        "run",
        pipeline,
        "--run-id=golden",
        "--report",
        directory.resolve("report"),
        option);
  }

  private static void assertShape(String resourceName, Path report) throws IOException {
    Set<String> lines = new TreeSet<>();
    collectShape("$", Golden.JSON.readTree(report.toFile()), lines);
    Golden.assertMatches(resourceName, lines);
  }

  private static void collectShape(String path, JsonNode node, Set<String> lines) {
    String type =
        node.isIntegralNumber() ? "integer" : node.getNodeType().name().toLowerCase(Locale.ROOT);
    lines.add(path + " " + (ENUMERATION_PATH.matcher(path).matches() ? "= " + node : type));
    if (node.isArray()) {
      node.forEach(element -> collectShape(path + "[]", element, lines));
    }
    node.forEachEntry((key, value) -> collectShape(path + "." + key, value, lines));
  }
}
