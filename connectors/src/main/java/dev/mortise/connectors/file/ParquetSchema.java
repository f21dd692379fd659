package dev.mortise.connectors.file;

import static java.util.stream.Collectors.toSet;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Gatherers;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * Reads the schema from the footers on the driver, which is faster than Spark's schema merge job.
 */
final class ParquetSchema {
  private static final int MAX_FILE_COUNT = 32;
  private static final String SPARK_SCHEMA_KEY = "org.apache.spark.sql.parquet.row.metadata";

  private ParquetSchema() {}

  /**
   * Returns the Spark schema in the footers, if it is equal in all. On a cluster, Spark's job reads
   * more than {@link #MAX_FILE_COUNT} files.
   */
  static Optional<StructType> findCommonSchema(
      List<FileStatus> files, Configuration hadoop, boolean isLocal) {
    if ((files.size() > MAX_FILE_COUNT && !isLocal)
        || !files.stream().allMatch(file -> file.isFile() && file.getLen() > 0)) {
      return Optional.empty();
    }
    Set<String> schemas =
        files.stream()
            .gather(
                Gatherers.mapConcurrent(
                    TypedFileSource.MAX_CONCURRENT_READS, file -> readSchemaJson(file, hadoop)))
            .collect(toSet());
    return schemas.stream()
        .filter(json -> schemas.size() == 1 && !json.isEmpty() && !json.contains("\"udt\""))
        .map(json -> (StructType) DataType.fromJson(json))
        .findFirst();
  }

  static StoredSchema readStoredSchema(FileStatus file, Configuration hadoop) throws IOException {
    MessageType schema = readMetadata(file, hadoop).getSchema();
    Map<String, DataType> nanosecondColumns = new HashMap<>();
    for (ColumnDescriptor column : schema.getColumns()) {
      if (column.getPrimitiveType().getLogicalTypeAnnotation()
              instanceof LogicalTypeAnnotation.TimestampLogicalTypeAnnotation time
          && time.getUnit() == LogicalTypeAnnotation.TimeUnit.NANOS) {
        if (column.getPath().length > 1) {
          throw new IOException(
              "the nested field %s has nanosecond timestamps; set spark.sql.legacy.parquet.nanosAsLong to read it as BIGINT"
                  .formatted(String.join(".", column.getPath())));
        }
        nanosecondColumns.put(
            column.getPath()[0],
            time.isAdjustedToUTC() ? DataTypes.TimestampType : DataTypes.TimestampNTZType);
      }
    }
    return new StoredSchema(schema.toString(), nanosecondColumns);
  }

  private static org.apache.parquet.hadoop.metadata.FileMetaData readMetadata(
      FileStatus file, Configuration hadoop) throws IOException {
    ParquetReadOptions options =
        HadoopReadOptions.builder(hadoop, file.getPath())
            .withMetadataFilter(ParquetMetadataConverter.SKIP_ROW_GROUPS)
            .build();
    try (ParquetFileReader reader =
        ParquetFileReader.open(HadoopInputFile.fromStatus(file, hadoop), options)) {
      return reader.getFileMetaData();
    }
  }

  private static String readSchemaJson(FileStatus file, Configuration hadoop) {
    try {
      return readMetadata(file, hadoop).getKeyValueMetaData().getOrDefault(SPARK_SCHEMA_KEY, "");
    } catch (IOException | RuntimeException e) {
      // Spark's schema merge then reports the file, or skips it if ignoreCorruptFiles is set.
      return "";
    }
  }
}
