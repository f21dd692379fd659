package dev.mortise.connectors.file;

import dev.mortise.spi.StageType;
import java.io.IOException;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.SparkSession;

@StageType(name = "read-parquet", doc = "Reads Parquet files.")
public final class ReadParquet extends TypedFileSource {
  @Override
  String getFormat() {
    return "parquet";
  }

  @Override
  StoredSchema readStoredSchema(FileStatus file, Configuration hadoop) throws IOException {
    return ParquetSchema.readStoredSchema(file, hadoop);
  }

  @Override
  Optional<DataFrameReader> createMergingReader(InputPath input, SparkSession spark) {
    DataFrameReader reader = spark.read().format(getFormat()).option("mergeSchema", true);
    return Optional.of(
        ParquetSchema.findCommonSchema(
                input.listTopLevel(),
                input.getHadoopConfiguration(),
                spark.sparkContext().isLocal())
            .map(reader::schema)
            .orElse(reader));
  }
}
