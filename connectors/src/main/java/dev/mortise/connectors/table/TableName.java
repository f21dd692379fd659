package dev.mortise.connectors.table;

import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** The options that identify a table. */
public record TableName(
    @Option(doc = "The table's name in Spark's catalogs, such as sales.orders.")
        Optional<String> table,
    @Option(doc = "The table's directory, for a Delta or Iceberg table in no catalog.")
        Optional<String> path) {
  private static final String IDENTIFIER_REGEX = "(?:[^.`]+|`(?:[^`]|``)+`)";

  public TableName {
    if (table.isPresent() == path.isPresent() || path.filter(String::isBlank).isPresent()) {
      throw new OptionException("table", "set exactly one of 'table' and 'path'");
    }
    if (table
        .filter(name -> !name.matches(IDENTIFIER_REGEX + "(\\." + IDENTIFIER_REGEX + ")*"))
        .isPresent()) {
      throw new OptionException(
          "table",
          "'table' must be identifiers separated by dots; put an identifier that contains a dot in"
              + " backticks");
    }
  }

  List<String> parseParts() {
    return Pattern.compile(IDENTIFIER_REGEX)
        .matcher(table.orElseThrow())
        .results()
        .map(MatchResult::group)
        .map(part ->
            part.startsWith("`") ? part.substring(1, part.length() - 1).replace("``", "`") : part)
        .toList();
  }
}
