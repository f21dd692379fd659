package dev.mortise.connectors.publish;

import static java.util.Objects.requireNonNull;

import dev.mortise.spi.Destination;
import dev.mortise.spi.DurableFiles;
import dev.mortise.spi.StageContext;
import java.io.IOException;
import java.util.Optional;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** A destination without a staging directory. The rows are materialized on the executors' disks. */
public abstract class MaterializedDestination implements Destination {
  protected final StageContext context;
  private @Nullable Dataset<Row> materialized;
  private @Nullable Path rejectedDirectory;

  protected MaterializedDestination(StageContext context) {
    this.context = context;
  }

  protected final Dataset<Row> getStagedRows() {
    return requireNonNull(materialized);
  }

  @Override
  public void stage(Dataset<Row> rows) throws IOException {
    materialized = context.settle(rows);
  }

  /** Writes the rows under the warehouse directory, which the executors can write too. */
  @Override
  public final Optional<String> keepForInspection() throws IOException {
    if (rejectedDirectory == null) {
      Path directory =
          new Path(
              context.spark().conf().get("spark.sql.warehouse.dir"),
              "_rejected/" + context.name() + "-" + UUID.randomUUID());
      FileSystem.mkdirs(
          directory.getFileSystem(DurableFiles.getHadoopConfiguration(context.spark())),
          directory,
          new FsPermission("700"));
      getStagedRows().write().parquet(new Path(directory, "staged").toString());
      rejectedDirectory = directory;
    }
    return Optional.of(rejectedDirectory.toString());
  }
}
