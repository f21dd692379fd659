package dev.mortise.spi;

/** An option that names another stage, or one of its outputs as {@code stage.output}. */
public record Input(String name) {
  public static Input parse(String text) {
    return new Input(text);
  }

  @Override
  public String toString() {
    return name;
  }
}
