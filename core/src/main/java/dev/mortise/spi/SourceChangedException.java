package dev.mortise.spi;

/**
 * Signals that a source's snapshot was invalidated during the run. The run restarts, for up to
 * three attempts in total.
 */
public final class SourceChangedException extends MortiseException {
  private static final long serialVersionUID = 1;

  public SourceChangedException(String message) {
    super(Kind.RUN_FAILED, message, null);
  }
}
