package dev.mortise.spi;

/**
 * An option such as a password. It prints as {@link #HIDDEN}, and is redacted from the run's error
 * messages.
 */
public record Secret(String value) {
  public static final String HIDDEN = "***";

  public static Secret parse(String text) {
    return new Secret(text);
  }

  @Override
  public String toString() {
    return HIDDEN;
  }
}
