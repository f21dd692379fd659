package dev.mortise.yaml;

import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.function.Function;

/** The declared type of a parameter. */
enum ParameterType {
  STRING("text", text -> text),
  INT("a whole number", Long::valueOf),
  DECIMAL("a number", BigDecimal::new),
  BOOLEAN(
      "true or false", text -> ScalarParsers.findParser(Boolean.class).orElseThrow().apply(text)),
  DATE("a date such as 2025-03-24", LocalDate::parse),
  TIMESTAMP(
      "a timestamp with a zone offset, such as 2025-03-24T06:00:00Z",
      text -> OffsetDateTime.parse(text.replace(' ', 'T')).toInstant());

  private final String description;

  @SuppressWarnings("ImmutableEnumChecker") // The parsers are stateless.
  private final Function<String, Object> parser;

  ParameterType(String description, Function<String, Object> parser) {
    this.description = description;
    this.parser = parser;
  }

  Object parse(String text) {
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException | DateTimeException e) {
      throw new IllegalArgumentException("'" + text + "' is not " + description, e);
    }
  }
}
