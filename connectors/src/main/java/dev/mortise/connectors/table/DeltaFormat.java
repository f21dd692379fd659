package dev.mortise.connectors.table;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.connectors.write.SchemaAdapter;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SessionTimeZone;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.apache.commons.io.function.Uncheck;
import org.apache.commons.lang3.function.Failable;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampType;
import org.jspecify.annotations.Nullable;

/** Delta Lake, accessed through SQL and its transaction log, so that its library is optional. */
final class DeltaFormat implements TableFormat {
  private static final String APP_ID_SETTING = "spark.databricks.delta.write.txnAppId";
  private static final String APP_ID_PREFIX = "mortise-";
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Pattern MAINTENANCE_OPERATIONS =
      Pattern.compile("OPTIMIZE|VACUUM.*|(UN)?SET TBLPROPERTIES|CREATE TABLE|ADD COLUMNS");

  @Override
  public String getProvider() {
    return "delta";
  }

  @Override
  public String getLogDirectory() {
    return "_delta_log";
  }

  @Override
  public List<String> registerTable(Path directory, List<SparkSession> sessions) {
    return List.of("delta", directory.toString());
  }

  @Override
  public Optional<String> findCurrentVersion(SparkTable table) {
    // DESCRIBE HISTORY would run a Spark job.
    return Optional.of(
        Failable.call(() ->
                MethodUtils.invokeMethod(
                    MethodUtils.invokeMethod(table.load().orElseThrow(), "update"), "version"))
            .toString());
  }

  @Override
  public Optional<TableCommit> findLastChange(SparkTable table) {
    LongFunction<Path> getCommitFile = locateCommits(table);
    FileSystem fileSystem = table.getFileSystem(getCommitFile.apply(0));
    return LongStream.iterate(
            Long.parseLong(findCurrentVersion(table).orElseThrow()),
            version -> version >= 0,
            version -> version - 1)
        .mapToObj(getCommitFile)
        .takeWhile(file -> Uncheck.get(() -> fileSystem.exists(file)))
        .map(file -> Uncheck.get(() -> readCommit(fileSystem, file)))
        .filter(TableCommit::changesRows)
        .findFirst();
  }

  @Override
  public boolean isRolledBack(SparkTable table) {
    return findLastChange(table)
        .filter(commit -> commit.operation().matches("RESTORE|.*REPLACE TABLE.*"))
        .isPresent();
  }

  @Override
  public String identifyContent(SparkTable table, Optional<String> version) {
    Path file = locateCommits(table).apply(Long.parseLong(version.orElseThrow()));
    return Uncheck.get(() ->
        version.get() + " " + table.getFileSystem(file).getFileStatus(file).getModificationTime());
  }

  private LongFunction<Path> locateCommits(SparkTable table) {
    Path logDirectory =
        new Path(
            table.getDirectory().orElseGet(() -> table.getMetadata().location()),
            getLogDirectory());
    return number -> new Path(logDirectory, String.format(Locale.ROOT, "%020d.json", number));
  }

  @Override
  public List<TableCommit> listCommitsAfter(SparkTable table, @Nullable String version) {
    LongFunction<Path> getCommitFile = locateCommits(table);
    FileSystem fileSystem = table.getFileSystem(getCommitFile.apply(0));
    long firstVersion = version == null ? 0 : Long.parseLong(version) + 1;
    List<TableCommit> commits = new ArrayList<>();
    try {
      while (fileSystem.exists(getCommitFile.apply(firstVersion + commits.size()))) {
        commits.add(readCommit(fileSystem, getCommitFile.apply(firstVersion + commits.size())));
      }
      // Delta deletes its oldest commit files first.
      if (commits.isEmpty()
          && !fileSystem.exists(getCommitFile.apply(firstVersion - 1))
          && Long.parseLong(findCurrentVersion(table).orElseThrow()) >= firstVersion) {
        throw new IOException(
            "the log of %s no longer has version %d".formatted(table, firstVersion));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return commits;
  }

  /**
   * A commit file has one action on each line. A version 1 journal marks its commits with user
   * metadata.
   */
  private static TableCommit readCommit(FileSystem fileSystem, Path file) throws IOException {
    String commitId = "";
    String operation = "";
    try (InputStream content = fileSystem.open(file);
        MappingIterator<JsonNode> actions = JSON.readerFor(JsonNode.class).readValues(content)) {
      while (actions.hasNextValue()) {
        JsonNode action = actions.nextValue();
        String appId = action.at("/txn/appId").asText();
        if (appId.startsWith(APP_ID_PREFIX)) {
          commitId = appId.substring(APP_ID_PREFIX.length());
        } else if (action.has("commitInfo")) {
          operation = action.at("/commitInfo/operation").asText();
          commitId = commitId.isEmpty() ? action.at("/commitInfo/userMetadata").asText() : commitId;
        }
      }
    }
    return new TableCommit(
        commitId, operation, !MAINTENANCE_OPERATIONS.matcher(operation).matches());
  }

  @Override
  public Map<String, String> createCommitSettings(SparkTable table, String commitId) {
    // Delta skips a write whose transaction identifier it has already committed.
    Map<String, String> settings =
        new HashMap<>(
            Map.of(
                APP_ID_SETTING,
                APP_ID_PREFIX + commitId,
                "spark.databricks.delta.write.txnVersion",
                "1"));
    StructType schema = table.getSchema();
    // Delta converts a partition's timestamp to a local time, which is unambiguous only in UTC.
    if (table.getMetadata().partitionColumns().stream()
        .anyMatch(name -> schema.apply(name).dataType() instanceof TimestampType)) {
      settings.put(SessionTimeZone.SETTING, "UTC");
      settings.put("spark.databricks.delta.write.utcTimestampPartitionValues", "true");
    }
    return settings;
  }

  @Override
  public void validateSession(SparkTable table) {
    if (table.getSession().conf().getAll().contains(APP_ID_SETTING)) {
      throw new OptionException(
          "table",
          APP_ID_SETTING + " is set for each commit by Mortise; unset it, and pass --run-id");
    }
  }

  @Override
  public void validateWrite(SparkTable table, Dataset<Row> rows, TableWritePlan plan) {
    for (Map.Entry<String, String> property : table.getMetadata().properties().entrySet()) {
      String key = property.getKey();
      String value = property.getValue();
      if (key.equalsIgnoreCase("delta.appendOnly")
          && Boolean.parseBoolean(value)
          && plan.mode().isOverwrite()
          && table.hasRows()) {
        throw MortiseException.runFailed(
            table + " has delta.appendOnly set, and cannot be overwritten");
      }
      // A constraint on a column that the rows lack depends on the value that Delta generates.
      if (key.startsWith("delta.constraints.")
          && SchemaAdapter.listMissingColumns(table.getSchema(), rows.schema()).isEmpty()
          && !rows.where(functions.not(functions.expr(value).eqNullSafe(true))).isEmpty()) {
        throw MortiseException.runFailed(
            "a row violates the CHECK constraint %s of %s".formatted(value, table));
      }
    }
  }

  @Override
  public void restoreVersion(SparkTable table, @Nullable String version, String commitMarker) {
    table.runWithSettings(
        Map.of("spark.databricks.delta.commitInfo.userMetadata", commitMarker),
        () ->
            table.executeSql(
                "RESTORE TABLE %s TO VERSION AS OF %d"
                    .formatted(table.getQuotedName(), Long.parseLong(requireNonNull(version)))));
  }
}
