package dev.mortise.spi;

import java.io.IOException;

/**
 * A secret store. A pipeline refers to it under {@code secrets}, as {@code password: {NAME: KEY}}.
 */
public interface Vault {
  /** Returns the NAME by which pipelines refer to this store. */
  String name();

  /**
   * Returns the secret for a key.
   *
   * @throws IOException with a message that is printed, and so must not contain the secret
   */
  String read(String key) throws IOException;
}
