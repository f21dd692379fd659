package dev.mortise.connectors.publish;

import dev.mortise.spi.MortiseException;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.Path;

/** Rejects a target in which a write would lose data. */
final class TargetValidator {
  private static final Pattern MARKER_FILE =
      Pattern.compile(
          "\\.?_(SUCCESS|(common_)?metadata)(\\.crc)?|\\..*\\.crc|\\.DS_Store|lost\\+found");

  private TargetValidator() {}

  /** {@code inputFilesInTarget} holds the target's files that the sink's rows are computed from. */
  static void validate(
      Path target, DirectoryListing listing, Layout layout, Set<Path> inputFilesInTarget) {
    if (listing.getRoot().isEmpty()) {
      return;
    }
    if (listing.getRoot().get().isFile() != layout.singleFile()) {
      throw MortiseException.runFailed(
          target
              + (layout.singleFile()
                  ? " is a directory, but single-file is set"
                  : " is a file; to replace it with one, set single-file: true"));
    }
    if (layout.mode() == WriteMode.FAIL
        && (layout.singleFile() || listing.streamEntries().findAny().isPresent())) {
      throw MortiseException.runFailed(target + " already contains files, and mode is fail");
    }
    listing
        .streamEntries()
        .filter(entry ->
            !entry.isStagingDirectory()
                && !MARKER_FILE.matcher(entry.getPath().getName()).matches())
        .forEach(entry -> validateEntry(target, entry, layout, inputFilesInTarget));
  }

  private static void validateEntry(
      Path target, DirectoryListing.Entry entry, Layout layout, Set<Path> inputFilesInTarget) {
    Path path = entry.getPath();
    List<String> partitionBy = layout.partitionBy();
    if (!entry.isPartition()
        && !(entry.isDataFile()
            && (path.getName().matches("part-\\d+.*") || inputFilesInTarget.contains(path)))) {
      if (layout.mode() == WriteMode.APPEND) {
        return;
      }
      throw MortiseException.runFailed(
          "%s contains %s, which no Spark job wrote; move it, or set another path"
              .formatted(target, path.getName()));
    }
    boolean matchesLayout =
        entry.isPartition()
            ? entry.depth() < partitionBy.size()
                && PartitionPaths.parseDirectoryName(path.getName())
                    .orElseThrow()
                    .getKey()
                    .equalsIgnoreCase(partitionBy.get(entry.depth()))
            : entry.depth() == partitionBy.size();
    if (!matchesLayout && layout.mode() != WriteMode.OVERWRITE_ALL) {
      throw MortiseException.runFailed(
          "%s is not partitioned by %s, as %s shows; match partition-by to it, or replace it all with mode: overwrite-all"
              .formatted(target, partitionBy, path));
    }
    if (entry.isPartition() && !StagingDirectory.isSameMount(path, target)) {
      throw MortiseException.runFailed(
          "%s is on another mount than %s, so files cannot be renamed into it; write it with a separate sink"
              .formatted(path, target));
    }
  }
}
