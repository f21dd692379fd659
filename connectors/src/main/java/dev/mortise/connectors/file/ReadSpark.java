package dev.mortise.connectors.file;

import dev.mortise.connectors.state.SingleRead;
import dev.mortise.spi.Ddl;
import dev.mortise.spi.DeclaresColumns;
import dev.mortise.spi.Option;
import dev.mortise.spi.Source;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

@StageType(
    name = "read-spark",
    doc = "Reads any Spark data source, with that source's own defaults.")
public final class ReadSpark implements Source<ReadSpark.Options> {
  public record Options(
      @Option(doc = "The source's short name or class.") String format,
      @Option(doc = "A file, a directory or a glob, for a file format.") Optional<String> path,
      @Option(doc = "The columns and their types.") Optional<Ddl> schema,
      @Option(doc = "The source's own options.") Map<String, String> options,
      @Option(doc = SourceFiles.READ_PREVIOUS_DOC, orElse = "false") boolean readPrevious)
      implements DeclaresColumns {
    public Options {
      WriteSpark.requireNoDedicatedStage(format, "read");
    }
  }

  @Override
  public Dataset<Row> read(Options options, StageContext context) {
    // Only a file listing is known to be repeatable, so any other source is checkpointed.
    return options
        .path()
        .map(path ->
            loadFiles(
                new InputPath(SourceFiles.of(path, options.readPrevious()), context).requireMatch(),
                options,
                context))
        .orElseGet(() -> SingleRead.of(createReader(options, context).load()));
  }

  private static DataFrameReader createReader(Options options, StageContext context) {
    DataFrameReader reader =
        context.spark().read().format(options.format()).options(options.options());
    options.schema().map(Ddl::type).ifPresent(reader::schema);
    return reader;
  }

  private static Dataset<Row> loadFiles(InputPath input, Options options, StageContext context) {
    SparkFileLoader loader = new SparkFileLoader(input);
    if (options.options().keySet().stream()
        .noneMatch(key -> key.matches("(?i)pathGlobFilter|recursiveFileLookup"))) {
      loader.requireNoFileBesidePartitions();
    }
    DataFrameReader reader = createReader(options, context);
    if (!options.format().equalsIgnoreCase("xml")) {
      return loader.load(reader, Optional.empty());
    }
    // An empty attribute must not make its column a string.
    StructType types =
        loader
            .load(reader.option("nullValue", "").options(options.options()), Optional.empty())
            .schema();
    return new XmlAttributes(options.options())
        .read(
            types,
            schema -> loader.load(createReader(options, context).schema(schema), Optional.empty()));
  }
}
