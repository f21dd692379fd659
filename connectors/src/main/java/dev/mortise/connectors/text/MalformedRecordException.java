package dev.mortise.connectors.text;

import org.jspecify.annotations.Nullable;

/** A malformed record after which reading can continue. */
public final class MalformedRecordException extends RuntimeException {
  private static final long serialVersionUID = 1;

  final long line;
  final String text;

  public MalformedRecordException(long line, String text, @Nullable String reason) {
    super(reason, null, false, false);
    this.line = line;
    this.text = text;
  }
}
