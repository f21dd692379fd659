package dev.mortise.connectors.text;

import static dev.mortise.connectors.text.TextSources.getResourcePath;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.connectors.file.AbstractFileStageTest;
import dev.mortise.fixtures.Oracle;
import dev.mortise.fixtures.RunOutcome;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QuarantineTest extends AbstractFileStageTest {
  private RunOutcome runWithQuarantine(String resource, String limits) {
    String source =
        resource.endsWith(".csv")
            ? "read-csv, schema: 'amount DECIMAL(10,2), day DATE'"
            : "read-json";
    return job.runStages(
        """
        partner: {type: %s, path: '%s', quarantine: {%s}}
        result: {type: select, input: partner, columns: name}
        rejects: {type: write-parquet, input: partner.rejected, path: '${pipeline.dir}/rejects'}
        """
            .formatted(source, getResourcePath(resource), limits));
  }

  private static String formatCounts(RunOutcome run, String stage) {
    return Stream.of("read", "accepted", "rejected", "skipped")
        .map(name -> run.report().at("/counts/" + stage + "/" + name).asText() + " " + name)
        .collect(joining(", "));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          csv/bad-value.csv     | 4 | 9,Ada,twelve,2025-04-04   | 'twelve' is not a number
          csv/long-row.csv      | 4 | 9,Ada,1,000.00,2025-04-04 | the record has 5 values
          json/broken-line.json | 2 | {"id":2,"na               | not valid JSON
          """)
  void rejectsMalformedRecordsUpToLimit(String file, int line, String text, String reason) {
    RunOutcome run = runWithQuarantine(file, "max-count: 1").assertSucceeded();

    assertThat(job.readOutput()).hasSize(2);
    assertThat(Oracle.queryRows("FROM " + Oracle.scanParquet(job.resolve("rejects"))))
        .singleElement()
        .asString()
        .contains(file + "|" + line + "|" + text + "|", reason);
    assertThat(formatCounts(run, "partner")).isEqualTo("3 read, 2 accepted, 1 rejected, 0 skipped");
    RunOutcome overLimit = runWithQuarantine(file, "max-ratio: 0.3");
    assertThat(overLimit.exitCode()).isEqualTo(3);
    assertThat(overLimit.err()).contains("rejected 1 of 3 records", file + ":" + line);
  }

  @ParameterizedTest
  @CsvSource({"csv/unclosed-quote.csv, never closed", "csv/ambiguous-dates.csv, set date-format"})
  void failsOnUnclosedQuoteOrAmbiguousValue(String resource, String message) {
    assertThat(runWithQuarantine(resource, "max-ratio: 1").err()).contains(message);
  }

  @Test
  void countsBlankRowsAsSkipped() {
    RunOutcome run = runWithQuarantine("csv/blank-rows.csv", "max-count: 0").assertSucceeded();

    assertThat(formatCounts(run, "partner")).isEqualTo("5 read, 2 accepted, 0 rejected, 3 skipped");
  }

  @Test
  void requiresConsumerOfRejectedOutput() {
    RunOutcome run =
        job.runStages(
            "result: {type: read-csv, path: '%s', quarantine: {max-count: 1}}"
                .formatted(getResourcePath("csv/clean.csv")));

    assertThat(run.err()).contains("no stage reads 'result.rejected'");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '#',
      commentCharacter = '\0',
      quoteCharacter = '`',
      textBlock =
          """
          csv  # lat;lon/59,3;18,1/55,6;13,0          # 2 accepted, 0 rejected
          csv  # id,name/1,"Zoe/2,Nils/9,"Bob"        # a.csv:2: a quote opens
          csv  # Sales report,/id,name/1,Zoe          # set skip-lines
          json # {"id":1,"items":[/{"a":1},/{"a":2}/]} # 1 accepted, 0 rejected
          """)
  void neitherDropsNorAddsRecords(String format, String lines, String expected) throws IOException {
    Files.writeString(job.resolve("a." + format), lines.replace('/', '\n'));
    RunOutcome run =
        job.runStages(
            """
            result: {type: read-%1$s, path: '${pipeline.dir}/a.%1$s', quarantine: {max-ratio: 1}}
            rejects: {type: write-json, input: result.rejected, path: '${pipeline.dir}/rejects'}
            """
                .formatted(format));
    assertThat(formatCounts(run, "result") + run.err()).contains(expected);
  }

  @Test
  void allowsEmptyOverwriteOfRejectedRecords() throws IOException {
    for (String value : List.of("x", "2")) {
      Files.writeString(job.resolve("in.csv"), "id,name\n1,a\n" + value + ",b\n");
      job.runStages(
              """
              result: {type: read-csv, path: '${pipeline.dir}/in.csv', schema: id INT, quarantine: {max-count: 1}}
              rejects: {type: write-parquet, input: result.rejected, path: '${pipeline.dir}/rejects'}
              """)
          .assertSucceeded();
    }
    assertThat(Oracle.queryRows("FROM " + Oracle.scanParquet(job.resolve("rejects")))).isEmpty();
  }
}
