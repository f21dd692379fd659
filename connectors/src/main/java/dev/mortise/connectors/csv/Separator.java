package dev.mortise.connectors.csv;

/** The option value for the CSV field separator. */
public record Separator(char value) {
  public static Separator parse(String text) {
    String character = text.equals("tab") || text.equals("\\t") ? "\t" : text;
    if (character.length() != 1 || "\"\r\n".contains(character)) {
      throw new IllegalArgumentException(
          "'" + text + "' is not a separator; use one character, or 'tab'");
    }
    return new Separator(character.charAt(0));
  }
}
