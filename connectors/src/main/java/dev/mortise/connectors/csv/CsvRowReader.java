package dev.mortise.connectors.csv;

import dev.mortise.connectors.text.FileSplit;
import dev.mortise.connectors.text.InvalidValueException;
import dev.mortise.connectors.text.TextFile;
import dev.mortise.connectors.text.TextFormat;
import dev.mortise.connectors.text.ValueParser;
import java.io.IOException;
import java.io.Reader;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** Converts the records of one CSV split to typed rows. */
final class CsvRowReader implements TextFormat.RowReader {
  /** A column and its field index in this file's records. */
  record ColumnMapping(StructField column, int fieldIndex) {
    @Nullable String getValue(List<@Nullable String> record) {
      return fieldIndex == ABSENT ? null : record.get(fieldIndex);
    }
  }

  /** The field index of a column that the file lacks. */
  static final int ABSENT = -1;

  private static final Pattern TOTAL_LABEL = Pattern.compile("(?i)\\s*(grand )?totals?:?\\s*");

  private final CsvFormat.TotalRow totalRow;
  private final TextFile file;
  private final Reader reader;
  private final CsvParser parser;
  private final List<String> header;
  private final List<ColumnMapping> mappings;
  private final BitSet mappedFields = new BitSet();
  private final ValueParser valueParser;

  private @Nullable List<@Nullable String> lookahead;

  private final FileSplit split;
  private final Configuration hadoop;
  private final char separator;
  private long skippedCount;
  private final String detectedOptions;

  CsvRowReader(
      FileSplit split,
      Reader reader,
      CsvDialect dialect,
      List<ColumnMapping> mappings,
      CsvFormat format,
      Configuration hadoop)
      throws IOException {
    this.split = split;
    this.hadoop = hadoop;
    this.separator = dialect.separator();
    this.file = split.file();
    this.reader = reader;
    this.header = dialect.header();
    this.mappings = mappings;
    this.parser =
        new CsvParser(
            reader,
            dialect.separator(),
            dialect.padded() && !file.writtenByJob(),
            format.nullValues(),
            split.firstLine());
    this.totalRow = file.writtenByJob() ? CsvFormat.TotalRow.KEEP : format.totalRow();
    this.valueParser = new ValueParser(format.formatOptions());

    mappings.stream()
        .mapToInt(ColumnMapping::fieldIndex)
        .filter(index -> index != ABSENT)
        .forEach(mappedFields::set);
    for (List<@Nullable String> record : dialect.sample()) {
      for (ColumnMapping mapping :
          record.size() == header.size() ? mappings : List.<ColumnMapping>of()) {
        valueParser.observeValue(
            Objects.toString(mapping.getValue(record), ""), mapping.column().dataType());
      }
    }
    if (dialect.separator() == ',' && dialect.sample().stream().noneMatch(this::hasCommaInNumber)) {
      valueParser.assumeDecimalPoint();
    }
    this.detectedOptions = formatDetectedOptions(dialect);
    if (split.isFirst()) {
      parser.skipLines(dialect.titleLineCount());
      parser.readRecord();
    }
    if (!split.isFirst() || !split.isLast()) {
      valueParser.stopDetection();
    }
  }

  private String formatDetectedOptions(CsvDialect dialect) {
    List<String> options = new ArrayList<>(valueParser.listDetectedOptions());
    if (options.isEmpty() && dialect.separator() == ',' && dialect.titleLineCount() == 0) {
      return "";
    }
    options.add(
        0,
        "separator: '%s', skip-lines: %d"
            .formatted(
                dialect.separator() == '\t' ? "tab" : dialect.separator(),
                dialect.titleLineCount()));
    return String.join(", ", options);
  }

  @Override
  public String getDetectedOptions() {
    return detectedOptions;
  }

  @Override
  public Map<String, String> getCurrencies() {
    return valueParser.getCurrencies();
  }

  @Override
  public long getSkippedCount() {
    return skippedCount;
  }

  private boolean hasCommaInNumber(List<@Nullable String> record) {
    return record.size() == header.size()
        && mappings.stream()
            .filter(mapping -> mapping.column().dataType() instanceof NumericType)
            .anyMatch(mapping -> Objects.toString(mapping.getValue(record), "").contains(","));
  }

  @Override
  public @Nullable Object @Nullable [] readRow() throws IOException {
    List<@Nullable String> record = lookahead == null ? readRecord() : lookahead;
    lookahead = null;
    if (record == null) {
      return null;
    }
    long line = parser.getRecordLine();
    String syntaxError = parser.getSyntaxError();
    if (syntaxError != null && parser.getRecordText().lines().count() > 1) {
      // Rejecting this as one record would exclude the rows up to the next quote from the
      // quarantine's counts.
      throw file.createFailure(
          line, "a quote opens in this record, closes on a later line, and is followed by text");
    }
    String recordText = null;
    if (totalRow != CsvFormat.TotalRow.KEEP && startsWithTotalLabel(record)) {
      recordText = parser.getRecordText();
      lookahead = readRecord();
      boolean isLastRecord = lookahead == null && isRemainderBlank();
      if (isLastRecord && totalRow == CsvFormat.TotalRow.SKIP) {
        skippedCount++;
        return null;
      }
      if (isLastRecord) {
        throw file.createFailure(
            line, "the last row looks like a total; set total-row to skip or keep");
      }
    }
    try {
      if (syntaxError != null) {
        throw new InvalidValueException(syntaxError);
      }
      if (repeatsHeader(record)) {
        throw new InvalidValueException(
            "the record repeats the header, as in concatenated files; read those as separate"
                + " files");
      }
      return convertRecord(record);
    } catch (InvalidValueException e) {
      throw e.toRecordFailure(file, line, recordText == null ? parser.getRecordText() : recordText);
    }
  }

  private boolean isRemainderBlank() throws IOException {
    if (split.isLast()) {
      return true;
    }
    try (Reader remainder = file.openReader(hadoop, split.end(), file.length())) {
      int next = remainder.read();
      while (next == separator || Character.isWhitespace(next)) {
        next = remainder.read();
      }
      return next < 0;
    }
  }

  private static boolean startsWithTotalLabel(List<@Nullable String> record) {
    for (String cell : record) {
      if (cell != null && !cell.isBlank()) {
        return (cell.contains("otal") || cell.contains("OTAL"))
            && TOTAL_LABEL.matcher(cell).matches();
      }
    }
    return false;
  }

  /** The header of a concatenated file may start with a byte order mark. */
  private boolean repeatsHeader(List<@Nullable String> record) {
    boolean isEqual = header.size() > 1 && record.size() == header.size() && !file.writtenByJob();
    for (int index = header.size() - 1; isEqual && index >= 0; index--) {
      String cell = Objects.toString(record.get(index), "").strip();
      isEqual =
          header.get(index).equalsIgnoreCase(index == 0 ? cell.replaceAll("[\ufeff\"]", "") : cell);
    }
    return isEqual;
  }

  private @Nullable List<@Nullable String> readRecord() throws IOException {
    try {
      List<@Nullable String> record = parser.readRecord();
      while (record != null && isSkipped(record)) {
        skippedCount++;
        record = parser.readRecord();
      }
      return record;
    } catch (InvalidValueException e) {
      throw file.createFailure(parser.getRecordLine(), e.getMessage());
    }
  }

  /** In a file that a job wrote, a row with no values is a row of NULLs. */
  private boolean isSkipped(List<@Nullable String> record) {
    return parser.wasBlank() && (!file.writtenByJob() || (record.size() == 1 && header.size() > 1));
  }

  private @Nullable Object[] convertRecord(List<@Nullable String> record) {
    boolean matchesHeader = record.size() >= mappedFields.length();
    for (int index = mappedFields.nextClearBit(0);
        index < record.size();
        index = mappedFields.nextClearBit(index + 1)) {
      matchesHeader &= index < header.size() && record.get(index) == null;
    }
    if (!matchesHeader) {
      throw new InvalidValueException(
          "the record has %d values, but the header has %d columns; check for a separator in an unquoted value, or set separator or skip-lines"
              .formatted(record.size(), mappedFields.cardinality()));
    }
    @Nullable Object[] row = new Object[mappings.size()];
    for (int index = 0; index < row.length; index++) {
      ColumnMapping mapping = mappings.get(index);
      String value = mapping.getValue(record);
      try {
        row[index] =
            value == null
                ? null
                : valueParser.parseValue(
                    file.formulasEscaped() ? FormulaSyntax.unescape(value) : value,
                    mapping.column().dataType(),
                    mapping.column().name());
      } catch (InvalidValueException e) {
        throw e.withColumn(mapping.column().name());
      }
    }
    return row;
  }

  @Override
  public void close() throws IOException {
    reader.close();
  }
}
