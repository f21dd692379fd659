package dev.mortise.spark.text;

import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.execution.datasources.OutputWriter;
import org.apache.spark.sql.execution.datasources.OutputWriterFactory;
import org.apache.spark.sql.execution.datasources.text.TextFileFormat;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Spark's text format under the name {@code mortise-lines}, with the option {@code header} as each
 * file's first line.
 */
public final class HeaderTextFormat extends TextFileFormat {
  private static final long serialVersionUID = 1;

  @Override
  public String shortName() {
    return "mortise-lines";
  }

  @Override
  public OutputWriterFactory prepareWrite(
      SparkSession spark,
      Job job,
      scala.collection.immutable.Map<String, String> options,
      StructType schema) {
    return new Factory(
        super.prepareWrite(spark, job, options, schema),
        options.apply("header"),
        options.apply("extension"));
  }

  private static final class Factory extends OutputWriterFactory {
    private static final long serialVersionUID = 1;

    private final OutputWriterFactory text;
    private final String header;
    private final String extension;

    Factory(OutputWriterFactory text, String header, String extension) {
      this.text = text;
      this.header = header;
      this.extension = extension;
    }

    @Override
    public String getFileExtension(TaskAttemptContext task) {
      return text.getFileExtension(task).replace(".txt", extension);
    }

    @Override
    public OutputWriter newInstance(String path, StructType schema, TaskAttemptContext task) {
      OutputWriter writer = text.newInstance(path, schema, task);
      writer.write(new GenericInternalRow(new Object[] {UTF8String.fromString(header)}));
      return writer;
    }
  }
}
