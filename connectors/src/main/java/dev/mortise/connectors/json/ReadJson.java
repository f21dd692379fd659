package dev.mortise.connectors.json;

import dev.mortise.connectors.file.SourceFiles;
import dev.mortise.connectors.text.Encoding;
import dev.mortise.connectors.text.FormatOptions;
import dev.mortise.connectors.text.Quarantine;
import dev.mortise.connectors.text.TextFileLister;
import dev.mortise.connectors.text.TimePattern;
import dev.mortise.spi.Ddl;
import dev.mortise.spi.DeclaresColumns;
import dev.mortise.spi.Incremental;
import dev.mortise.spi.Inline;
import dev.mortise.spi.Option;
import dev.mortise.spi.SessionTimeZone;
import dev.mortise.spi.Source;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

@StageType(
    name = "read-json",
    doc = "Reads JSON objects: one to a line, pretty-printed, or in an array.",
    outputs = Quarantine.OUTPUT)
public final class ReadJson implements Source<ReadJson.Options> {
  public record Options(
      @Inline SourceFiles files,
      @Option(
              doc =
                  "The fields to read and their types. By default, they are inferred in an extra"
                      + " pass.")
          Optional<Ddl> schema,
      @Option(doc = "The text's encoding.", orElse = "UTF-8") Encoding encoding,
      @Option(doc = "A pattern such as dd/MM/yyyy.") Optional<TimePattern> dateFormat,
      @Option(doc = "A pattern such as dd/MM/yyyy HH:mm.") Optional<TimePattern> timestampFormat,
      @Option(doc = "Send malformed records to the output 'rejected', up to a limit.")
          Optional<Quarantine> quarantine)
      implements Incremental, DeclaresColumns {
    @Override
    public StructType getOutputSchema(String output) {
      return Quarantine.getSchema();
    }

    @Override
    public boolean isIncremental() {
      return files.state().isPresent();
    }
  }

  @Override
  public Dataset<Row> read(Options options, StageContext context) {

    FormatOptions formatOptions =
        new FormatOptions(
            FormatOptions.DecimalMark.POINT,
            options.dateFormat().orElse(null),
            options.timestampFormat().orElse(null),
            SessionTimeZone.of(context.spark()));
    Optional<StructType> declared = options.schema().map(Ddl::type);
    return TextFileLister.read(
        options.files(),
        options.encoding(),
        context,
        declared,
        declared.isPresent(),
        files ->
            new JsonFormat(
                    formatOptions,
                    options.quarantine().isPresent(),
                    files.getPartitionSchema(declared.orElseGet(StructType::new)))
                .read(files, declared, options.files().addsColumns(), options.quarantine()));
  }
}
