package dev.mortise.connectors.text;

import java.io.Serializable;
import java.nio.charset.Charset;

/** The option value for a character set. */
public record Encoding(String name) implements Serializable {
  public static Encoding parse(String text) {
    try {
      return new Encoding(Charset.forName(text).name());
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "'" + text + "' is not a supported encoding; use a name such as UTF-8 or windows-1252",
          e);
    }
  }
}
