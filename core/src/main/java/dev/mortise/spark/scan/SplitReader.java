package dev.mortise.spark.scan;

import dev.mortise.spark.compat.Scala;
import dev.mortise.spark.compat.TaskSample;
import dev.mortise.spark.vector.Batch;
import dev.mortise.spark.vector.BatchBuilder;
import dev.mortise.spark.vector.LazyColumnarBatch;
import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.filter2.compat.FilterCompat;
import org.apache.parquet.filter2.predicate.FilterApi;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.schema.MessageType;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.RebaseDateTime;
import org.apache.spark.sql.execution.datasources.DataSourceUtils;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFilters;
import org.apache.spark.sql.execution.datasources.parquet.ParquetOptions;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.SerializableConfiguration;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Reads a split with Mortise's decoder if {@link ColumnMatcher} accepts its file, and otherwise
 * with Spark's reader. Either way, Spark's filters select the row groups and pages.
 */
final class SplitReader
    extends scala.runtime.AbstractFunction1<PartitionedFile, scala.collection.Iterator<InternalRow>>
    implements Serializable {
  private static final long serialVersionUID = 1;

  private final scala.Function1<PartitionedFile, scala.collection.Iterator<InternalRow>>
      sparkReader;
  private final Broadcast<SerializableConfiguration> hadoop;
  private final StructType fields;
  private final StructType partitionFields;
  private final List<Filter> filters;
  private final String dateRebaseMode;
  private final String int96RebaseMode;
  private final @Nullable Long checkSeed;
  private boolean hasCheckedSplit;

  SplitReader(
      scala.Function1<PartitionedFile, scala.collection.Iterator<InternalRow>> sparkReader,
      Broadcast<SerializableConfiguration> hadoop,
      StructType fields,
      StructType partitionFields,
      List<Filter> filters,
      ParquetOptions options,
      Optional<Long> checkSeed) {
    this.sparkReader = sparkReader;
    this.hadoop = hadoop;
    this.fields = fields;
    this.partitionFields = partitionFields;
    this.filters = filters;
    this.dateRebaseMode = options.datetimeRebaseModeInRead();
    this.int96RebaseMode = options.int96RebaseModeInRead();
    this.checkSeed = checkSeed.orElse(null);
  }

  /** Like Spark's own, the iterator returns batches under the type of rows. */
  @Override
  @SuppressWarnings("unchecked")
  public scala.collection.Iterator<InternalRow> apply(PartitionedFile split) {
    Optional<Iterator<Batch>> batches;
    try {
      batches = open(split);
    } catch (IOException | RuntimeException _) {
      // Spark's reader reports a missing or corrupt file, or skips it if it is configured to.
      batches = Optional.empty();
    }
    if (batches.isEmpty()) {
      return sparkReader.apply(split);
    }
    Iterator<Batch> checked = batches.get();
    if (checkSeed != null
        && !hasCheckedSplit
        && TaskSample.includesCurrentTask(checkSeed)
        && checked.hasNext()) {
      hasCheckedSplit = true;
      checked = new DecoderCheck(checked, sparkReader.apply(split), split.toPath().getName());
    }
    scala.collection.Iterator<?> carriers =
        CollectionConverters.asScala(checked).map(LazyColumnarBatch::new);
    return (scala.collection.Iterator<InternalRow>) carriers;
  }

  private Optional<Iterator<Batch>> open(PartitionedFile split) throws IOException {
    Configuration configuration = hadoop.value().value();
    HadoopInputFile input = HadoopInputFile.fromPath(split.toPath(), configuration);
    ParquetReadOptions.Builder options =
        HadoopReadOptions.builder(configuration, split.toPath())
            .withRange(split.start(), split.start() + split.length());
    org.apache.parquet.io.SeekableInputStream stream = input.newStream();
    TaskContext.get()
        .addTaskCompletionListener(
            (TaskCompletionListener) _ -> org.apache.commons.io.IOUtils.closeQuietly(stream));
    ParquetMetadata footer = ParquetFileReader.readFooter(input, options.build(), stream);

    Map<String, String> metadata = footer.getFileMetaData().getKeyValueMetaData();
    RebaseDateTime.RebaseSpec dateRebase =
        DataSourceUtils.datetimeRebaseSpec(metadata::get, dateRebaseMode);
    SQLConf conf = SQLConf.get();
    Optional<List<ColumnDescriptor>> columns =
        new ColumnMatcher(
                conf.caseSensitiveAnalysis(),
                rebases(dateRebase),
                conf.isParquetINT96TimestampConversion()
                    || rebases(DataSourceUtils.int96RebaseSpec(metadata::get, int96RebaseMode)))
            .match(fields, footer);
    if (columns.isEmpty()) {
      stream.close();
      return Optional.empty();
    }
    if (conf.parquetFilterPushDown()) {
      ParquetFilters converter =
          createConverter(footer.getFileMetaData().getSchema(), conf, dateRebase);
      filters.stream()
          .flatMap(filter -> Scala.toOptional(converter.createFilter(filter)).stream())
          .reduce(FilterApi::and)
          .ifPresent(predicate -> options.withRecordFilter(FilterCompat.get(predicate)));
    }
    BatchBuilder partitionValues = new BatchBuilder(listTypes(partitionFields), 1);
    partitionValues.append(split.partitionValues());
    return Optional.of(
        new SplitDecoder(
            ParquetFileReader.open(input, footer, options.build(), stream),
            columns.get(),
            listTypes(fields),
            partitionValues.flush(),
            conf.parquetVectorizedReaderBatchSize()));
  }

  private static boolean rebases(RebaseDateTime.RebaseSpec spec) {
    return !spec.mode().toString().equals("CORRECTED");
  }

  private static List<DataType> listTypes(StructType schema) {
    return Stream.of(schema.fields()).map(StructField::dataType).toList();
  }

  /** The constructor lacks its last parameter in Spark 4.1. */
  private static ParquetFilters createConverter(
      MessageType schema, SQLConf conf, RebaseDateTime.RebaseSpec dateRebase) {
    Object[] arguments = {
      schema,
      conf.parquetFilterPushDownDate(),
      conf.parquetFilterPushDownTimestamp(),
      conf.parquetFilterPushDownDecimal(),
      conf.parquetFilterPushDownStringPredicate(),
      conf.parquetFilterPushDownInFilterThreshold(),
      conf.caseSensitiveAnalysis(),
      dateRebase,
      scala.Option.empty()
    };
    java.lang.reflect.Constructor<?> constructor = ParquetFilters.class.getConstructors()[0];
    try {
      return (ParquetFilters)
          constructor.newInstance(Arrays.copyOf(arguments, constructor.getParameterCount()));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot create Spark's ParquetFilters", e);
    }
  }
}
