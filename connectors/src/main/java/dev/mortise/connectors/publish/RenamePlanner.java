package dev.mortise.connectors.publish;

import static java.util.stream.Collectors.toSet;

import dev.mortise.connectors.publish.DirectoryListing.Entry;
import dev.mortise.connectors.publish.Journal.Move;
import dev.mortise.spi.Commit;
import dev.mortise.spi.DurableFiles;
import dev.mortise.spi.MortiseException;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.functional.RemoteIterators;

/** Decides which entries of a target are replaced, and which staged entries move into it. */
final class RenamePlanner {
  private final TargetTransaction transaction;
  private final Layout layout;
  private final DirectoryListing existing;
  private final DirectoryListing staged;
  private final Path target;
  private final List<Path> replaced = new ArrayList<>();
  private final List<Move> additions = new ArrayList<>();

  /** {@code normalize} returns equal maps for two representations of one partition's values. */
  RenamePlanner(
      TargetTransaction transaction,
      Layout layout,
      DirectoryListing existing,
      UnaryOperator<Map<String, String>> normalize)
      throws IOException {
    this.transaction = transaction;
    this.layout = layout;
    this.existing = existing;
    this.target = transaction.getTarget();
    Path stagedRoot = transaction.getStagedDirectory();
    this.staged = new DirectoryListing(transaction.getFileSystem(), stagedRoot, stagedRoot);
    if (layout.singleFile()) {
      planSingleFile();
    } else if (existing.getRoot().isEmpty()) {
      add(stagedRoot, target);
    } else if (layout.mode() == WriteMode.APPEND || layout.replacesPartitions()) {
      planPartitions(normalize);
    } else if (transaction.getStagingPath().getParent().equals(target)) {
      // A mount point cannot be renamed.
      existing
          .streamEntries()
          .filter(entry -> entry.depth() == 0 && !entry.getPath().getName().equals("lost+found"))
          .forEach(entry -> replaced.add(entry.getPath()));
      staged.streamEntries().filter(entry -> entry.depth() == 0).forEach(this::add);
    } else {
      replaced.add(target);
      add(stagedRoot, target);
    }
  }

  private void add(Entry entry) {
    add(entry.getPath(), new Path(target + entry.suffix()));
  }

  private void add(Path from, Path to) {
    additions.add(new Move(from.toString(), to.toString()));
  }

  private void planSingleFile() throws IOException {
    FileSystem fileSystem = transaction.getFileSystem();
    // Hadoop would compare the new file with the old one's checksums.
    for (Path old :
        List.of(
            CsvMarkerFile.getPublishedPath(target),
            StagingDirectory.getHiddenSibling(target, ".crc"),
            target)) {
      if (fileSystem.exists(old)) {
        replaced.add(old);
      }
    }
    if (listStagedFiles().size() != 1) {
      throw new IOException("Spark wrote " + listStagedFiles().size() + " files instead of one");
    }
    add(listStagedFiles().getFirst().getPath(), target);
    Path marker = CsvMarkerFile.getStagedPath(transaction.getStagedDirectory());
    if (fileSystem.exists(marker)) {
      add(marker, CsvMarkerFile.getPublishedPath(target));
    }
  }

  private void planPartitions(UnaryOperator<Map<String, String>> normalize) {
    List<Entry> written = staged.listPartitions(layout.partitionBy().size());
    List<Entry> present = existing.listPartitions(layout.partitionBy().size());
    if (!written.isEmpty()
        && !present.isEmpty()
        && !removeValues(written.getFirst()).equals(removeValues(present.getFirst()))) {
      throw MortiseException.runFailed(
          "%s has the partition %s, but the rows have %s, whose column name differs in case; rename the column"
              .formatted(target, present.getFirst().suffix(), written.getFirst().suffix()));
    }
    if (layout.mode() == WriteMode.APPEND) {
      staged.streamEntries().filter(Entry::isDataFile).forEach(this::add);
      return;
    }
    Function<Entry, Map<String, String>> getValues =
        entry -> normalize.apply(PartitionPaths.parsePartitionValues(new Path(entry.suffix())));
    Set<Map<String, String>> writtenValues = written.stream().map(getValues).collect(toSet());
    List<Map<String, String>> declaredPartitions =
        layout.declaredPartitions().stream().map(normalize).toList();
    for (Entry partition : present) {
      Map<String, String> values = getValues.apply(partition);
      if (writtenValues.contains(values)
          || declaredPartitions.stream()
              .anyMatch(listed -> values.entrySet().containsAll(listed.entrySet()))) {
        replaced.add(partition.getPath());
      }
    }
    written.forEach(this::add);
  }

  private static String removeValues(Entry partition) {
    return partition.suffix().replaceAll("=[^/]*", "");
  }

  List<FileStatus> listStagedFiles() {
    return staged.listDataFiles();
  }

  /** Partitions the target's data files into replaced (true) and retained (false). */
  Map<Boolean, List<FileStatus>> partitionByReplaced() {
    Set<Path> roots = Set.copyOf(replaced);
    return existing.listDataFiles().stream()
        .collect(
            Collectors.partitioningBy(file ->
                Stream.iterate(file.getPath(), Objects::nonNull, Path::getParent)
                    .anyMatch(roots::contains)));
  }

  /** Copies permissions from the target to each staged directory, and to a single file. */
  void copyAccess() throws IOException {
    FileSystem fileSystem = transaction.getFileSystem();
    if (existing.getRoot().isEmpty() || layout.mode() == WriteMode.APPEND) {
      return;
    }
    Set<String> present =
        existing.streamEntries().filter(Entry::isPartition).map(Entry::suffix).collect(toSet());
    for (Entry partition :
        staged
            .streamEntries()
            .filter(entry -> present.contains(entry.suffix()))
            .toList()
            .reversed()) {
      FileAccess.copy(fileSystem, new Path(target + partition.suffix()), partition.getPath());
    }
    FileAccess.copy(
        fileSystem,
        target,
        layout.singleFile()
            ? listStagedFiles().getFirst().getPath()
            : transaction.getStagedDirectory());
  }

  Journal createJournal(Commit commit) throws IOException {
    FileSystem fileSystem = transaction.getFileSystem();
    // Some readers wait for _SUCCESS, so it is removed first and added last.
    Comparator<String> successLast = Comparator.comparing(path -> path.endsWith("/_SUCCESS"));
    List<Move> moves = new ArrayList<>();
    List<String> deletes = new ArrayList<>();
    if (DurableFiles.renamesAtomically(fileSystem)) {
      for (String old :
          replaced.stream().map(Path::toString).sorted(successLast.reversed()).toList()) {
        moves.add(new Move(old, transaction.getReplacedDirectory() + "/" + moves.size()));
      }
      additions.stream().sorted(Comparator.comparing(Move::to, successLast)).forEach(moves::add);
      requireWritable(moves);
      return Journal.forFiles(commit, moves, deletes);
    }
    // A partial rename of a directory looks like a complete one, so the journal names each file.
    for (Move addition : additions) {
      listFiles(new Path(addition.from()))
          .forEach(file ->
              moves.add(new Move(file, addition.to() + file.substring(addition.from().length()))));
    }
    for (Path old : replaced) {
      deletes.addAll(listFiles(old));
    }
    moves.sort(Comparator.comparing(Move::to, successLast));

    deletes.removeAll(moves.stream().map(Move::to).collect(toSet()));
    deletes.sort(successLast.reversed());
    return Journal.forFiles(commit, moves, deletes);
  }

  private List<String> listFiles(Path root) throws IOException {
    return RemoteIterators.toList(transaction.getFileSystem().listFiles(root, true)).stream()
        .map(file -> file.getPath().toString())
        .toList();
  }

  /** After the decision, a denied rename would leave the commit incomplete. */
  private void requireWritable(List<Move> moves) throws IOException {
    Stream<Path> changed =
        Stream.concat(
            replaced.stream(),
            moves.stream()
                .flatMap(move -> Stream.of(move.from(), move.to()))
                .map(path -> new Path(path).getParent()));
    for (Path directory : changed.distinct().toList()) {
      if (DurableFiles.toLocalPath(directory)
          .filter(local -> Files.isDirectory(local) && !Files.isWritable(local))
          .isPresent()) {
        throw new java.nio.file.AccessDeniedException(
            directory.toString(), null, "it is not writable");
      }
    }
  }
}
