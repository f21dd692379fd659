package dev.mortise.connectors.jdbc.dialect;

import dev.mortise.connectors.jdbc.client.Dialect;

/** The registry of dialects. */
public final class Dialects {
  private Dialects() {}

  /** Returns the dialect for the subprotocol of a JDBC URL. */
  public static Dialect forUrl(String url) {
    return switch (url.split(":", -1)[1]) {
      case "postgresql" -> new PostgresDialect();
      case "mysql", "mariadb" -> new MySqlDialect();
      default -> new GenericDialect(url);
    };
  }
}
