package dev.mortise.spi;

import org.jspecify.annotations.Nullable;

/** A failure with a self-contained message for the user. It is printed without a stack trace. */
public class MortiseException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The category of a failure, which determines the exit code. */
  public enum Kind {
    RUN_FAILED(1),
    INVALID(2),
    CHECK_FAILED(3);

    private final int exitCode;

    Kind(int exitCode) {
      this.exitCode = exitCode;
    }

    public int exitCode() {
      return exitCode;
    }
  }

  private final Kind kind;

  public MortiseException(Kind kind, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.kind = kind;
  }

  /** Creates a failure with exit code 1, such as for a missing or malformed input. */
  public static MortiseException runFailed(String message) {
    return new MortiseException(Kind.RUN_FAILED, message, null);
  }

  /** Creates a failure with exit code 2, for an invalid pipeline or command line. */
  public static MortiseException invalid(String message) {
    return new MortiseException(Kind.INVALID, message, null);
  }

  /** Creates a failure with exit code 3, for data that failed a check and must not be published. */
  public static MortiseException checkFailed(String message) {
    return new MortiseException(Kind.CHECK_FAILED, message, null);
  }

  public Kind kind() {
    return kind;
  }
}
