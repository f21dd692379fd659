package dev.mortise.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.commons.text.StringEscapeUtils.escapeXml10;

import dev.mortise.spi.MortiseException;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import org.apache.commons.io.FileUtils;

/** Test results in the form that CI servers read. */
final class JunitXml {
  private JunitXml() {}

  static void write(List<PipelineTester.Result> results, File file) {
    StringBuilder xml =
        new StringBuilder(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"mortise\" tests=\"%s\" failures=\"%s\">\n"
                .formatted(
                    results.size(),
                    results.stream().filter(result -> result.failure().isPresent()).count()));
    for (PipelineTester.Result result : results) {
      xml.append(
          String.format(
              Locale.ROOT,
              "  <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">",
              escapeXml10(result.file()),
              escapeXml10(result.name()),
              result.seconds()));
      result
          .failure()
          .ifPresent(text ->
              xml.append(
                  "<failure message=\"%s\">%s</failure>"
                      .formatted(
                          escapeXml10(text.lines().findFirst().orElse("")), escapeXml10(text))));
      xml.append("</testcase>\n");
    }
    try {
      FileUtils.write(file, xml.append("</testsuite>\n"), UTF_8);
    } catch (IOException e) {
      throw MortiseException.runFailed("cannot write " + file + ": " + e.getMessage());
    }
  }
}
