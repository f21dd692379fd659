package dev.mortise.connectors.table;

import dev.mortise.connectors.publish.DirectoryDestination;
import dev.mortise.connectors.publish.FileContents;
import dev.mortise.connectors.publish.Layout;
import dev.mortise.connectors.publish.PartitionValues;
import dev.mortise.connectors.publish.WriteMode;
import dev.mortise.connectors.write.SchemaAdapter;
import dev.mortise.spi.Columns;
import dev.mortise.spi.Commit;
import dev.mortise.spi.CommitLog;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.StageContext;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * A catalog table of Parquet, ORC or Avro files as a sink's target. Spark's insert deletes the old
 * files before it writes, so the table's directory is published like a file sink's, and the catalog
 * is updated afterwards.
 */
final class FileTableDestination extends TableDestination {

  private final String provider;

  private final WriteMode mode;
  private @Nullable DirectoryDestination directory;
  private List<StructField> newColumns = List.of();
  private boolean createdTable;

  FileTableDestination(
      TableWriteOptions options, SparkTable table, String provider, StageContext context)
      throws IOException {
    super(options, table, context);
    this.provider = provider;
    this.mode =
        switch (options.mode()) {
          case APPEND -> WriteMode.APPEND;
          case OVERWRITE -> WriteMode.OVERWRITE;
          case OVERWRITE_ALL -> WriteMode.OVERWRITE_ALL;
          case FAIL -> WriteMode.FAIL;
          case MERGE, UPSERT ->
              throw new IllegalArgumentException("a file table cannot be merged: " + table);
        };
    if (table.exists() && openDirectory().hasRolledBack()) {
      // The catalog may list the partitions of the version 1 journal.
      new PartitionCatalog(table).synchronize(List.of(""));
    }
  }

  private DirectoryDestination openDirectory() throws IOException {
    if (directory == null) {
      TableMetadata metadata = table.getMetadata();
      List<String> partitionBy = metadata.partitionColumns();
      directory =
          DirectoryDestination.open(
              metadata.location().toString(),
              new Layout(mode, partitionBy, options.partitions(), false, options.allowEmpty()),
              new DirectoryDestination.Format() {
                @Override
                public Optional<FileContents> getContents() {
                  return FileContents.forTypedFormat(provider, table.getSession());
                }

                @Override
                public void write(Dataset<Row> rows, Path stagedDirectory) {
                  Dataset<Row> encodedRows =
                      PartitionValues.encode(table.withMissingColumns(rows), partitionBy);
                  (partitionBy.isEmpty()
                          ? encodedRows
                          : encodedRows.hint(
                              "rebalance",
                              partitionBy.stream().map(name -> Columns.named(name)).toArray()))
                      .write()
                      .format(provider)
                      .partitionBy(partitionBy.toArray(String[]::new))
                      .save(stagedDirectory.toString());
                }
              },
              context);
    }
    return directory;
  }

  @Override
  public void stage(Dataset<Row> rows) throws IOException {
    if (!table.exists()) {
      table.create(rows.schema(), provider, options.partitionBy());
      createdTable = true;
    }
    inspectRows(rows);
    openDirectory().stage(SchemaAdapter.convertRows(rows, table.getSchema()));
  }

  private void inspectRows(Dataset<Row> rows) {
    requireFilesInTableDirectory();
    newColumns = SchemaAdapter.listMissingColumns(rows.schema(), table.getSchema());
  }

  /** A failed run drops a table that it created. */
  @Override
  public Optional<String> saveCheckpoint(String key, long rowCount) throws IOException {
    return createdTable
        ? Optional.empty()
        : openDirectory().saveCheckpoint(key + describeColumns(), rowCount);
  }

  @Override
  public Optional<Long> restoreCheckpoint(String key, Dataset<Row> rows) throws IOException {
    if (!table.exists()) {
      return Optional.empty();
    }
    inspectRows(rows);
    return openDirectory()
        .restoreCheckpoint(
            key + describeColumns(), SchemaAdapter.convertRows(rows, table.getSchema()));
  }

  private String describeColumns() {
    return table.getSchema().json() + table.getMetadata().partitionColumns();
  }

  @Override
  public Optional<String> findVersion() throws IOException {
    return table.exists()
        ? openDirectory().findVersion().map(files -> files + describeColumns())
        : Optional.of("absent");
  }

  /** A partition in another location would be neither overwritten nor appended to. */
  private void requireFilesInTableDirectory() {
    TableMetadata metadata = table.getMetadata();
    table.refreshCache();
    for (String file :
        metadata.isPartitioned()
            ? table.getSession().table(table.getQuotedName()).inputFiles()
            : new String[0]) {
      if (!new Path(URI.create(file)).toString().startsWith(metadata.location() + "/")) {
        throw MortiseException.runFailed(
            "%s has a partition outside its directory, with the file %s, and cannot be published safely"
                .formatted(table, file));
      }
    }
  }

  @Override
  public String getTarget() {
    return directory == null ? table.getTarget() : directory.getTarget();
  }

  @Override
  public Optional<CommitLog> getCommitLog() {
    return directory == null ? Optional.empty() : directory.getCommitLog();
  }

  @Override
  public List<Commit> listPrepared() {
    return directory == null ? List.of() : directory.listPrepared();
  }

  @Override
  public boolean hasStartedCompletion(Commit commit) throws IOException {
    return openDirectory().hasStartedCompletion(commit);
  }

  @Override
  public void prepare(Commit commit) throws IOException {
    openDirectory().prepare(commit);
    table.addColumns(newColumns);
  }

  @Override
  public void confirm(Commit commit) throws IOException {
    openDirectory().confirm(commit);
  }

  @Override
  public void complete(Commit commit) throws IOException {
    openDirectory().complete(commit);
    new PartitionCatalog(table).synchronize(openDirectory().listAddedEntries(commit));
  }

  @Override
  public void release(Commit commit) throws IOException {
    openDirectory().release(commit);
  }

  @Override
  public void abort() {
    if (createdTable && directory != null) {
      table.drop();
    }
  }

  @Override
  public Optional<String> keepForInspection() throws IOException {
    return openDirectory().keepForInspection();
  }

  @Override
  public void close() throws IOException {
    if (directory != null) {
      directory.close();
    }
  }
}
