package dev.mortise.spi;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Signals that the target rejected a write, and is known to contain no part of it. */
public final class CommitRejectedException extends IOException {
  private static final long serialVersionUID = 1;

  public CommitRejectedException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
