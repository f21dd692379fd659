package dev.mortise.golden;

import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.Plugin;
import dev.mortise.spi.Stage;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.io.File;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.function.Uncheck;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataTypes;

/** Stages that expose files which a successful run does not leave behind. */
public final class ProbePlugin implements Plugin {
  @Override
  public List<Class<? extends Stage<?>>> stages() {
    return List.of(Snapshot.class, DependOnAqe.class);
  }

  @StageType(name = "snapshot", doc = "Copies a directory before the commit is released.")
  public static final class Snapshot implements Transform<Snapshot.Options> {
    public record Options(
        @Option(doc = "Stage to pass through.") Input input,
        @Option(doc = "Directory to copy.") String from,
        @Option(doc = "Path of the copy.") String to) {}

    @Override
    public Dataset<Row> apply(Snapshot.Options options, StageContext context) {
      context.afterPublishing(() ->
          Uncheck.run(
              () -> FileUtils.copyDirectory(new File(options.from()), new File(options.to()))));
      return context.rows(options.input());
    }
  }

  @StageType(name = "depend-on-aqe", doc = "Adds a column that fails verification for id 1.")
  public static final class DependOnAqe implements Transform<DependOnAqe.Options> {
    public record Options(@Option(doc = "Stage with a column 'id'.") Input input) {}

    @Override
    public Dataset<Row> apply(DependOnAqe.Options options, StageContext context) {
      UDF1<Long, Boolean> isAdaptive = id -> id == 1 && SQLConf.get().adaptiveExecutionEnabled();
      return context
          .rows(options.input())
          .withColumn(
              "adaptive",
              functions.udf(isAdaptive, DataTypes.BooleanType).apply(functions.col("id")));
    }
  }
}
