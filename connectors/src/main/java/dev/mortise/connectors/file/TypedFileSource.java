package dev.mortise.connectors.file;

import dev.mortise.connectors.publish.SchemaConflicts;
import dev.mortise.spi.Incremental;
import dev.mortise.spi.Inline;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.Option;
import dev.mortise.spi.Source;
import dev.mortise.spi.StageContext;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Base class of the sources whose files contain their schema. */
public abstract class TypedFileSource implements Source<TypedFileSource.Options> {
  public record Options(
      @Inline SourceFiles files,
      @Option(
              doc =
                  "Whether it may be missing if this pipeline writes it, as on the first run of an"
                      + " scd. It then has no rows and no columns.",
              orElse = "false")
          boolean optional)
      implements Incremental {
    @Override
    public boolean isIncremental() {
      return files.state().isPresent();
    }
  }

  static final int MAX_CONCURRENT_READS = 16;

  abstract String getFormat();

  /**
   * Returns a reader with the columns of all files, unless Spark cannot merge the format's schemas.
   */
  abstract Optional<DataFrameReader> createMergingReader(InputPath input, SparkSession spark);

  abstract StoredSchema readStoredSchema(FileStatus file, Configuration hadoop) throws IOException;

  @Override
  public Dataset<Row> read(Options options, StageContext context) {
    InputPath input = new InputPath(options.files(), context);
    if (options.optional()
        && input.hasNoMatch()
        && (context.isDryRun() || input.isWrittenByThisRun())) {
      input.declareAbsent();
      context.note("no file matches " + options.files().path() + "; the source has no rows");
      return context.spark().emptyDataFrame();
    }
    if (input.isEmptyInbox()) {
      return input.readEmptyInbox(Optional.empty(), false);
    }
    SparkFileLoader loader = new SparkFileLoader(input.requireMatch());
    loader.requireNoFileBesidePartitions();
    return input.completeColumns(
        createMergingReader(input, context.spark())
            .flatMap(
                reader -> SchemaConflicts.tryMerge(() -> loader.load(reader, Optional.empty())))
            .orElseGet(() ->
                new MixedSchemaLoader(getFormat(), context.spark(), loader)
                    .load(groupBySchema(input))));
  }

  private Map<StoredSchema, List<FileStatus>> groupBySchema(InputPath input) {
    return input.listFiles().stream()
        .filter(file -> file.getLen() > 0)
        .gather(
            java.util.stream.Gatherers.mapConcurrent(
                MAX_CONCURRENT_READS,
                file -> {
                  try {
                    return Map.entry(readStoredSchema(file, input.getHadoopConfiguration()), file);
                  } catch (IOException e) {
                    throw MortiseException.runFailed(
                        "%s cannot be read as %s: %s"
                            .formatted(
                                file.getPath(),
                                org.apache.commons.lang3.StringUtils.capitalize(getFormat()),
                                e.getMessage()));
                  }
                }))
        .collect(
            Collectors.groupingBy(
                Map.Entry::getKey,
                LinkedHashMap::new,
                Collectors.mapping(Map.Entry::getValue, Collectors.toList())));
  }
}
