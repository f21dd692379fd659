package dev.mortise.connectors.csv;

import dev.mortise.connectors.file.FileOutput;
import dev.mortise.connectors.file.FileSink;
import dev.mortise.connectors.file.WriteOptions;
import dev.mortise.connectors.publish.FileContents;
import dev.mortise.spi.Inline;
import dev.mortise.spi.Option;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import java.util.Optional;

@StageType(name = "write-csv", doc = "Writes CSV files, each with a header.")
public final class WriteCsv extends FileSink<WriteCsv.Options> {
  /** What to do with text that a spreadsheet would run as a formula. */
  public enum Formulas {
    ESCAPE,
    KEEP
  }

  public record Options(
      @Inline WriteOptions files,
      @Option(doc = "The character between values, or 'tab'.", orElse = ",") Separator separator,
      @Option(
              doc = "What to do with text that a spreadsheet would run as a formula.",
              orElse = "escape")
          Formulas formulas) {
    public Options {
      files.requireCodecMatchesExtension();
    }
  }

  @Override
  protected FileOutput createOutput(Options options, StageContext context) {
    return new FileOutput(
        options.files(),
        context,
        new CsvOutputFormat(options, context),
        Optional.of(
            new FileContents(
                () ->
                    context
                        .stockSpark()
                        .read()
                        .format("csv")
                        .option("header", true)
                        .option("escape", "\"")
                        .option("sep", String.valueOf(options.separator().value())),
                true)));
  }
}
