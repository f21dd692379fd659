package dev.mortise.connectors.text;

/** Text that cannot be parsed. The handler adds the file and the line number. */
public final class InvalidValueException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private static final int MAX_DISPLAYED_LENGTH = 60;

  /** Whether the value may be valid, but needs an option to disambiguate it. */
  private final boolean ambiguous;

  private InvalidValueException(String message, boolean ambiguous) {
    super(message, null, false, false);
    this.ambiguous = ambiguous;
  }

  public InvalidValueException(String message) {
    this(message, false);
  }

  public InvalidValueException(String value, String problem) {
    this(formatMessage(value, problem));
  }

  static InvalidValueException ofAmbiguousValue(String value, String advice) {
    return new InvalidValueException(formatMessage(value, advice), true);
  }

  private static String formatMessage(String value, String problem) {
    return "'"
        + org.apache.commons.lang3.StringUtils.abbreviate(value, MAX_DISPLAYED_LENGTH)
        + "' "
        + problem;
  }

  public InvalidValueException withColumn(String column) {
    return new InvalidValueException("column '" + column + "': " + getMessage(), ambiguous);
  }

  /**
   * Returns a record failure, or for an ambiguous value a run failure, which bypasses the
   * quarantine.
   */
  public RuntimeException toRecordFailure(TextFile file, long line, String record) {
    return ambiguous
        ? file.createFailure(line, getMessage())
        : new MalformedRecordException(line, record, getMessage());
  }
}
