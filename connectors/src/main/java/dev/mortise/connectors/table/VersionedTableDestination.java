package dev.mortise.connectors.table;

import static java.util.Objects.requireNonNull;

import dev.mortise.connectors.publish.FilesRead;
import dev.mortise.connectors.publish.Journal;
import dev.mortise.connectors.publish.JournalV1;
import dev.mortise.connectors.publish.PartitionPaths;
import dev.mortise.connectors.publish.PartitionValues;
import dev.mortise.connectors.publish.TargetTransaction;
import dev.mortise.connectors.write.SchemaAdapter;
import dev.mortise.connectors.write.TableMode;
import dev.mortise.spi.Commit;
import dev.mortise.spi.CommitLog;
import dev.mortise.spi.CommitRejectedException;
import dev.mortise.spi.EmptyOverwrite;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SessionTimeZone;
import dev.mortise.spi.StageContext;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A Delta or Iceberg table as a sink's target. The rows are staged as Parquet files, and written in
 * one commit of the table after the run's commit is decided.
 */
final class VersionedTableDestination extends TableDestination {

  private final TableFormat format;
  private final Map<String, String> settings;

  private @Nullable TargetTransaction transaction;
  private @Nullable String target;
  private StructType stagedSchema = new StructType();
  private boolean createdInCatalog;
  private @Nullable SequenceStore sequences;

  VersionedTableDestination(
      TableWriteOptions options,
      TableFormat format,
      Map<String, String> settings,
      StageContext context)
      throws IOException {
    super(options, new SparkTable(options.name(), Optional.of(format), context), context);
    this.format = format;
    this.settings = settings;
    format.validateSession(table);
    if (hasKnownLocation()) {
      openTransaction();
    }
  }

  /** A catalog chooses a table's directory only when it creates the table. */
  private boolean hasKnownLocation() {
    return options.workFolder().isPresent() || table.getDirectory().isPresent() || table.exists();
  }

  private TargetTransaction openTransaction() throws IOException {
    if (transaction == null) {
      transaction = TargetTransaction.open(getWorkLocation(), context, this::undoV1Commits);
    }
    return transaction;
  }

  private Path getWorkLocation() {
    return options
        .workFolder()
        .map(directory -> new Path(directory, table.toString().replaceAll("[^\\w.-]", "_")))
        .or(table::getDirectory)
        .orElseGet(() -> table.getMetadata().location());
  }

  private SequenceStore openSequences() {
    if (sequences == null) {
      sequences = new SequenceStore(getWorkLocation(), options, table, isReset(), context);
    }
    return sequences;
  }

  /** Returns whether the table is new, or was emptied or rolled back by another writer. */
  private boolean isReset() {
    return createdInCatalog
        || !table.exists()
        || format.isRolledBack(table)
        || (format.findLastChange(table).filter(commit -> !commit.mortiseId().isEmpty()).isEmpty()
            && !table.hasRows());
  }

  private void undoV1Commits(JournalV1.TableChange change) {
    Supplier<List<String>> listCommitIds =
        () ->
            format.listCommitsAfter(table, change.previousVersion()).stream()
                .map(TableFormat.TableCommit::mortiseId)
                .toList();
    if (!table.exists() || !listCommitIds.get().contains(change.commitMarker())) {
      return;
    }
    if (listCommitIds.get().stream().allMatch(change.commitMarker()::equals)) {
      format.restoreVersion(table, change.previousVersion(), change.commitMarker());
    }
    if (!listCommitIds.get().stream().allMatch(change.commitMarker()::equals)) {
      throw MortiseException.runFailed(
          "%s contains commits marked %s, of a run that did not finish, among other writers' commits; keep or revert them, and then delete the directory run-%2$s in its staging directory"
              .formatted(table, change.commitMarker()));
    }
  }

  @Override
  public void check(StructType schema) {
    super.check(schema);
    if (options.merge().sequenceBy().isPresent() && hasKnownLocation()) {
      // This also recovers them, which must precede the detection of a retry.
      openSequences();
    }
    if (!context.listQueriedLocations().isEmpty()
        && table.exists()
        && FilesRead.isQueried(new Path(getTarget()), context)) {
      TableUsage.of(context).readLocations.add(table.getMetadata().location());
      TableUsage.of(context)
          .pinnedVersions
          .computeIfAbsent(new Path(getTarget()), _ -> format.findCurrentVersion(table));
    }
    if (options.mode() != TableMode.OVERWRITE
        || !options.partitions().isEmpty()
        || !table.exists()) {
      return;
    }
    TableMetadata metadata = table.getMetadata();
    if (metadata.isPartitioned()
        && TableUsage.of(context).readLocations.contains(metadata.location())) {
      throw new OptionException(
          "mode",
          "the pipeline also reads "
              + table
              + ", and a partition that it empties would keep its old rows; list the partitions in"
              + " 'partitions', or use mode: overwrite-all");
    }
  }

  @Override
  public void stage(Dataset<Row> rows) throws IOException {
    Dataset<Row> convertedRows = convertRows(rows);
    List<String> partitionBy =
        table.exists() ? table.getMetadata().partitionColumns() : options.partitionBy();
    if (!hasKnownLocation()) {
      createTable();
      createdInCatalog = true;
    }
    openTransaction().createDataDirectory();
    Path stagedDirectory = openTransaction().getStagedDirectory();
    boolean hasSequence = options.merge().sequenceBy().isPresent();
    Dataset<Row> changes =
        hasSequence
            ? openSequences()
                .dropStaleChanges(
                    options
                        .merge()
                        .keepLatestChanges(context.settle(convertedRows), options.keys()))
            : convertedRows;
    (format instanceof DeltaFormat
            ? PartitionValues.withEmptyStringCheck(changes, partitionBy)
            : changes)
        .write()
        .format("mortise-parquet")
        .save(stagedDirectory.toString());
    if (options.mode().isMerge()) {
      Dataset<Row> stagedRows =
          table
              .getSession()
              .read()
              .schema(stagedSchema)
              .parquet(PartitionPaths.escapeGlobs(stagedDirectory));
      if (hasSequence) {
        openSequences().stage(stagedRows);
      } else {
        SchemaAdapter.requireUniqueKeys(stagedRows, options.keys(), context.name());
      }
    }
  }

  private Dataset<Row> convertRows(Dataset<Row> input) {
    Dataset<Row> rows = options.merge().toStagedRows(input, context);
    boolean exists = table.exists();
    if (options.mode() == TableMode.FAIL && exists && table.hasRows()) {
      throw MortiseException.runFailed(table + " already contains rows, and mode is fail");
    }
    Dataset<Row> convertedRows = exists ? SchemaAdapter.convertRows(rows, table.getSchema()) : rows;
    stagedSchema = convertedRows.schema().asNullable();
    return convertedRows;
  }

  /** A failed run drops a table that it created in a catalog, and its staged sequences. */
  @Override
  public Optional<String> saveCheckpoint(String key, long rowCount) throws IOException {
    return createdInCatalog || sequences != null
        ? Optional.empty()
        : openTransaction().saveCheckpoint(key + stagedSchema.json(), rowCount);
  }

  @Override
  public Optional<Long> restoreCheckpoint(String key, Dataset<Row> rows) throws IOException {
    convertRows(rows);
    return hasKnownLocation()
        ? openTransaction().restoreCheckpoint(key + stagedSchema.json())
        : Optional.empty();
  }

  @Override
  public Optional<String> findVersion() {
    return Optional.of(
        table.exists()
            ? format.identifyContent(table, format.findCurrentVersion(table))
            : "absent");
  }

  private void createTable() throws IOException {
    // Table maintenance, such as VACUUM, deletes unreferenced files in the table's directory.
    for (Path directory : table.getDirectory().stream().toList()) {
      FileSystem fileSystem = table.getFileSystem(directory);
      if (fileSystem.exists(directory)
          && fileSystem.listStatus(
                      directory,
                      entry ->
                          !Set.of(".mortise", format.getLogDirectory()).contains(entry.getName()))
                  .length
              > 0) {
        throw MortiseException.runFailed(
            "%s contains files, but is not a %s table".formatted(table, format.getProvider()));
      }
    }
    table.runWithSettings(
        Map.of(),
        () ->
            table.create(
                options.merge().getStoredSchema(stagedSchema),
                format.getProvider(),
                options.partitionBy()));
    target = null;
  }

  @Override
  public String getTarget() {
    if (target == null) {
      target = table.getTarget();
    }
    return target;
  }

  @Override
  public Optional<CommitLog> getCommitLog() {
    return Optional.ofNullable(transaction).map(TargetTransaction::getCommitLog);
  }

  @Override
  public boolean canReject() {
    return true;
  }

  @Override
  public List<Commit> listPrepared() {
    return transaction == null ? List.of() : transaction.listPrepared();
  }

  @Override
  public boolean hasStartedCompletion(Commit commit) throws IOException {
    return openTransaction().hasStartedCompletion(commit);
  }

  @Override
  public void prepare(Commit commit) throws IOException {
    if (!table.exists()) {
      createTable();
    }
    Path location = new Path(getTarget());
    boolean exclusive =
        options.mode().isIdempotent()
            && TableUsage.of(context).pinnedVersions.containsKey(location);
    Optional<String> baseVersion =
        exclusive
            ? requireNonNull(TableUsage.of(context).pinnedVersions.get(location))
            : format.findCurrentVersion(table);
    Path stagedDirectory = openTransaction().getStagedDirectory();
    Map<String, String> storedSettings = new HashMap<>(settings);
    storedSettings.put(SessionTimeZone.SETTING, SessionTimeZone.of(table.getSession()).getId());
    TableWritePlan plan =
        new TableWritePlan(
            options.mode(),
            options.keys(),
            options.partitions(),
            storedSettings,
            baseVersion.orElse(null),
            exclusive,
            stagedDirectory.toString(),
            PartitionPaths.listVisible(table.getFileSystem(stagedDirectory), stagedDirectory)
                .size(),
            stagedSchema.json(),
            TableWritePlan.Changes.of(options.merge()));
    TableWriter writer = new TableWriter(table, format, plan);
    EmptyOverwrite.reject(
        context,
        table,
        () ->
            !options.allowEmpty()
                && ((plan.replacesWholeTable(table) || options.merge().deleteMissing())
                    ? table.hasRows()
                    : (context.hasIncrementalInput() && writer.hasRowsInListedPartitions())));
    writer.validate();
    openTransaction().requireAllFiles(plan.stagedFileCount());
    openTransaction().prepare(Journal.forTable(commit, plan));
  }

  @Override
  public void confirm(Commit commit) throws IOException {
    openTransaction().requireLock();
  }

  @Override
  public void complete(Commit commit) throws IOException {
    openTransaction()
        .complete(
            commit,
            (journal, runDirectory) -> {
              TableWriter writer =
                  new TableWriter(table, format, journal.parseTableWrite(TableWritePlan.class));
              if (writer.isWritten(commit.id())) {
                return;
              }
              try {
                writer.write(commit.id());
              } catch (Exception e) {
                // Iceberg throws this if the catalog may still apply the commit.
                if (ExceptionUtils.stream(e)
                    .anyMatch(cause ->
                        cause.getClass().getSimpleName().equals("CommitStateUnknownException"))) {
                  throw e;
                }
                if (!writer.isWritten(commit.id())) {
                  throw new CommitRejectedException(table + " rejected the write", e);
                }
              }
            });
  }

  @Override
  public void release(Commit commit) throws IOException {
    openTransaction().release(commit);
  }

  @Override
  public void abort() {
    if (createdInCatalog && !table.hasRows()) {
      table.drop();
    }
  }

  @Override
  public Optional<String> keepForInspection() throws IOException {
    return Optional.of(openTransaction().createRejectedDirectory().toString());
  }

  @Override
  public void close() throws IOException {
    if (transaction != null) {
      transaction.close();
    }
  }
}
