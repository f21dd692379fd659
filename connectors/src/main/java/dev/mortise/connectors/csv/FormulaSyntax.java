package dev.mortise.connectors.csv;

import java.util.regex.Pattern;

/** The reversible escaping of text that a spreadsheet would run as a formula. */
final class FormulaSyntax {

  private static final String NUMBER =
      "[+-]?[\\d.,][\\d., '\\u00a0\\u202f\\u2019]*([eE][+-]?\\d+)?%?";
  private static final String PHONE_NUMBER = "\\+[\\d ()./-]*\\d( ?(x|ext\\.?) ?\\d+)?";

  /**
   * A formula that already has leading apostrophes gets one more, so that escaping is reversible.
   */
  private static final Pattern NEEDS_ESCAPING =
      Pattern.compile(
          "(?s)'*+(?!\\s*("
              + NUMBER
              + "|"
              + PHONE_NUMBER
              + "|[+-]+)\\s*\\z)\\s*[=+@\\uFF1D\\uFF0B\\uFF0D\\uFF20-]");

  private FormulaSyntax() {}

  static boolean needsEscaping(String text) {
    return NEEDS_ESCAPING.matcher(text).lookingAt();
  }

  static String unescape(String text) {
    return text.startsWith("'") && needsEscaping(text) ? text.substring(1) : text;
  }
}
