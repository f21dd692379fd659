package dev.mortise.connectors.csv;

import dev.mortise.connectors.text.InvalidValueException;
import dev.mortise.connectors.text.TextFile;
import dev.mortise.spi.Limits;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * One file's separator and header, detected from its first lines.
 *
 * @param padded whether the header has a space after every separator, so that values have one too
 * @param titleLineCount the number of lines above the header
 * @param header the trimmed column names
 * @param sample the first records below the header
 */
record CsvDialect(
    char separator,
    boolean padded,
    long titleLineCount,
    List<String> header,
    List<List<@Nullable String>> sample) {
  private static final int SAMPLE_CHARACTERS = 1 << 18;
  private static final int MAX_TITLE_LINE_COUNT = 30;
  private static final List<Character> SEPARATORS = List.of(',', ';', '\t', '|');

  /** Returns empty for a blank file. */
  static Optional<CsvDialect> detect(TextFile file, CsvFormat format, Configuration hadoop)
      throws IOException {
    String head = readWholeLines(file, hadoop);
    if (head.isBlank()) {
      return Optional.empty();
    }
    // Skip detection for files that a job wrote, whose values can resemble any separator or title.
    boolean skipsDetection =
        file.writtenByJob()
            && head.lines().findFirst().filter(line -> line.matches("[^;\t|]*|.*,.*")).isPresent();
    List<Character> separators =
        format.separator() != null
            ? List.of(format.separator())
            : skipsDetection ? List.of(',') : SEPARATORS;
    Integer skipLines =
        format.skipLines() == null && skipsDetection ? Integer.valueOf(0) : format.skipLines();
    Set<String> expectedColumns = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    expectedColumns.addAll(List.of(format.declaredSchema().fieldNames()));
    file.partition().keySet().forEach(expectedColumns::remove);

    List<CsvDialect> candidates = new ArrayList<>();
    for (char separator : separators) {
      if (head.lines()
          .skip(skipLines == null ? 0 : skipLines)
          .limit(1)
          .anyMatch(line ->
              org.apache.commons.lang3.StringUtils.countMatches(line, separator)
                  >= Limits.MAX_COLUMN_COUNT)) {
        throw file.createFailure(
            Limits.formatExcess("the header", Limits.MAX_COLUMN_COUNT, "columns"));
      }
      detectHeader(head, separator, skipLines, expectedColumns).ifPresent(candidates::add);
    }
    Comparator<CsvDialect> byLikelihood =
        Comparator.<CsvDialect, Boolean>comparing(candidate ->
                !expectedColumns.isEmpty() && candidate.containsColumns(expectedColumns))
            .thenComparing(candidate -> candidate.header.size() > 1)
            .thenComparingDouble(CsvDialect::computeRegularity)
            .thenComparingLong(candidate -> -candidate.titleLineCount)
            .thenComparingInt(candidate -> candidate.header.size());
    candidates.sort(byLikelihood.reversed());
    if (candidates.isEmpty()) {
      throw file.createFailure(
          "no header was found in the first lines; check for an unclosed quote, or set skip-lines");
    }
    CsvDialect best = candidates.get(0);
    if (candidates.size() > 1
        && best.header.size() > 1
        && byLikelihood.compare(best, candidates.get(1)) == 0) {
      throw file.createFailure(
          "the separator is ambiguous between '%s' and '%s'; set separator"
              .formatted(best.separator, candidates.get(1).separator));
    }
    if (skipLines == null
        && (expectedColumns.isEmpty() || !best.containsColumns(expectedColumns))) {
      best.requireCertainHeader(file, head, candidates);
    }
    return Optional.of(best);
  }

  /** Fails if another line may be the header. */
  private void requireCertainHeader(TextFile file, String head, List<CsvDialect> candidates) {
    if (mayBeOneColumn(head)) {
      throw file.createFailure(
          "the file may have one column, or a title above its header; set skip-lines, and separator"
              + " if it has one column");
    }
    if (mayBeTitle()) {
      throw file.createFailure(
          "the first line may be a title, or a header with an unnamed column; set skip-lines");
    }
    for (CsvDialect other : candidates) {
      if (mayBeRowOf(other)) {
        throw file.createFailure(
            "line %d may be a title, or a header that is separated by '%s'; set separator and skip-lines"
                .formatted(other.titleLineCount + 1, other.separator));
      }
    }
    if (mayBeGroupHeader()) {
      throw file.createFailure(
          titleLineCount + 1,
          "the header may be a row of merged cells above the column names; set skip-lines");
    }
    // pandas numbers unnamed columns from 0.
    if (isDataValue(header.getFirst()) && !header.getFirst().equals("0") && !file.writtenByJob()) {
      throw file.createFailure(
          titleLineCount + 1,
          "the header starts with a value, and may be a row; does the file have a header? If this is it, set skip-lines: %d"
              .formatted(titleLineCount));
    }
  }

  /** A merged cell is saved as a name followed by empty ones. */
  private boolean mayBeGroupHeader() {
    Predicate<@Nullable String> isValue = cell -> cell != null && isDataValue(cell);
    return header.lastIndexOf("") > 0
        && sample.size() > 1
        && sample.getFirst().size() == header.size()
        && sample.getFirst().stream().noneMatch(isValue.or(Objects::isNull))
        && sample.get(1).stream().anyMatch(isValue);
  }

  private boolean mayBeRowOf(CsvDialect other) {
    return other.header.size() > 1
        && other.titleLineCount < titleLineCount
        && (hasDataValue()
            || (other.computeRegularity() > 0.5
                && other.sample.stream()
                    .limit(1)
                    .anyMatch(record -> record.size() == other.header.size())));
  }

  /**
   * Returns the first lines of the file, which include one that is not blank if the file has one.
   */
  private static String readWholeLines(TextFile file, Configuration hadoop) throws IOException {
    for (int size : List.of(SAMPLE_CHARACTERS, Limits.MAX_HEADER_CHARACTERS)) {
      String head = file.readHead(hadoop, size);
      if (head.lines().limit(1).anyMatch(line -> line.indexOf('\0') >= 0)) {
        throw file.createEncodingFailure(hadoop, 1);
      }
      String lines =
          head.length() < size
              ? head
              : head.substring(0, Math.max(head.lastIndexOf('\n'), head.lastIndexOf('\r')) + 1);
      if (head.length() < size || !lines.isBlank()) {
        return lines;
      }
    }
    throw file.createFailure(
        1, Limits.formatExcess("the header", Limits.MAX_HEADER_CHARACTERS, "characters"));
  }

  /**
   * The header is the first line with the declared column names, or else the first that is not a
   * title.
   */
  private static Optional<CsvDialect> detectHeader(
      String head, char separator, @Nullable Integer skipLines, Set<String> expectedColumns)
      throws IOException {
    if (skipLines != null) {
      return parseSample(head, separator, skipLines, Integer.MAX_VALUE);
    }
    List<CsvDialect> candidates = new ArrayList<>();
    for (int skippedLineCount = 0; skippedLineCount < MAX_TITLE_LINE_COUNT; skippedLineCount++) {
      parseSample(head, separator, skippedLineCount, 0)
          .filter(line -> line.header.stream().anyMatch(name -> !name.isEmpty()))
          .ifPresent(candidates::add);
    }
    Optional<CsvDialect> header =
        candidates.stream()
            .filter(line -> !expectedColumns.isEmpty() && line.containsColumns(expectedColumns))
            .findFirst()
            .or(() -> findHeaderBelowTitles(candidates))
            .or(() -> candidates.stream().findFirst());
    return header.isEmpty()
        ? header
        : parseSample(head, separator, header.get().titleLineCount, Integer.MAX_VALUE);
  }

  /**
   * A line that resembles a title is a header with unnamed columns if a row of data follows it
   * directly.
   */
  private static Optional<CsvDialect> findHeaderBelowTitles(List<CsvDialect> lines) {
    return lines.stream()
        .filter(line -> !line.isTitle())
        .findFirst()
        .map(first ->
            lines.stream()
                .filter(above ->
                    first.hasDataValue() && above.titleLineCount == first.titleLineCount - 1)
                .filter(above ->
                    above.header.size() == first.header.size()
                        && !above.header.getFirst().equalsIgnoreCase("sep="))
                .findFirst()
                .orElse(first));
  }

  /**
   * Returns whether a cell is a number, an amount, a date or a time. A year or a month may name a
   * column.
   */
  private boolean hasDataValue() {
    return header.stream().anyMatch(CsvDialect::isDataValue);
  }

  private static boolean isDataValue(String cell) {
    return cell.matches("[^\\p{L}]*\\d[^\\p{L}]*") && !cell.matches("(19|20)\\d\\d([-/]\\d\\d)?");
  }

  private static Optional<CsvDialect> parseSample(
      String head, char separator, long titleLineCount, int maxRecordCount) throws IOException {
    CsvParser parser = new CsvParser(new StringReader(head), separator, false, Set.of(), 1);
    parser.skipLines(titleLineCount);
    List<List<@Nullable String>> parsedRecords = new ArrayList<>();
    try {
      for (var record = parser.readRecord();
          record != null;
          record = parsedRecords.size() > maxRecordCount ? null : parser.readRecord()) {
        if (parser.getSyntaxError() == null) {
          parsedRecords.add(record);
        } else if (parsedRecords.isEmpty()) {
          break;
        }
      }
    } catch (InvalidValueException e) {
      // The sample ends here. If this candidate is chosen, the full read reports the line number.
    }
    return parsedRecords.stream()
        .findFirst()
        .map(names -> names.stream().map(name -> name == null ? "" : name.strip()).toList())
        .map(header ->
            new CsvDialect(
                separator,
                isPadded(parsedRecords.get(0)),
                titleLineCount,
                header,
                parsedRecords.subList(1, parsedRecords.size())));
  }

  private static boolean isPadded(List<@Nullable String> header) {
    return header.size() > 1
        && header.stream().skip(1).allMatch(name -> name != null && name.startsWith(" "));
  }

  private boolean containsColumns(Set<String> expectedColumns) {
    return expectedColumns.stream()
        .allMatch(name -> header.stream().anyMatch(name::equalsIgnoreCase));
  }

  /** A title fills only the first cell. Two cells may be a header with an unnamed column. */
  private boolean isTitle() {
    return header.get(0).equalsIgnoreCase("sep=")
        || (header.size() != 2 && header.stream().skip(1).allMatch(String::isEmpty));
  }

  /**
   * Lines without a separator are a title only if a blank line or a regular table of three or more
   * columns follows.
   */
  private boolean mayBeOneColumn(String head) {
    List<String> titleLines = head.lines().limit(titleLineCount).toList();
    boolean isSeparated =
        titleLines.stream().anyMatch(line -> line.indexOf(separator) >= 0)
            || (titleLineCount > 0 && titleLines.getLast().isBlank());
    boolean isRegularTable = header.size() > 2 && !sample.isEmpty() && computeRegularity() > 0.9;
    return titleLineCount > 0 && !isSeparated && !isRegularTable;
  }

  /** Above three or more columns, a single word is taken for the name of the first. */
  private boolean mayBeTitle() {
    return header.size() >= 2
        && header.stream().skip(1).allMatch(String::isEmpty)
        && (header.size() == 2 || header.getFirst().contains(" "))
        && sample.stream().anyMatch(record -> record.size() > 1 && record.get(1) != null);
  }

  /** Returns the fraction of sample records that have as many values as the header. */
  private double computeRegularity() {
    return sample.stream()
        .filter(record -> !CsvFormat.isBlank(record))
        .mapToInt(record -> record.size() == header.size() ? 1 : 0)
        .average()
        .orElse(1);
  }
}
