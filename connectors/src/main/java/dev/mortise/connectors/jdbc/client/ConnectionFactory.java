package dev.mortise.connectors.jdbc.client;

import dev.mortise.spi.OptionException;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.Properties;
import java.util.ServiceLoader;

/** Opens connections to one database, on the driver or in a task. */
public final class ConnectionFactory implements Serializable {
  private static final long serialVersionUID = 1;

  private final String url;
  private final Properties properties;
  private final Dialect dialect;
  private final ZoneId sessionZone;

  public ConnectionFactory(String url, Properties properties, Dialect dialect, ZoneId sessionZone) {
    this.url = url;
    this.properties = properties;
    this.dialect = dialect;
    this.sessionZone = sessionZone;
  }

  Dialect getDialect() {
    return dialect;
  }

  /** Returns the URL's hosts, which identify the server. */
  String getServer() {
    return url.replaceFirst("^jdbc:([^/]*//)?", "")
        .replaceFirst(url.contains("//") ? "(?s)[/?;].*" : "(?s)[?;].*", "")
        .replace("/", "%2F");
  }

  public JdbcSession connect() throws SQLException {
    Connection connection = findDriver().connect(url, properties);
    try {
      JdbcSession session = new JdbcSession(connection, this);
      dialect.initializeSession(session, sessionZone);
      return session;
    } catch (SQLException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  /** DriverManager does not find a driver that was added with --packages or --jars. */
  private Driver findDriver() throws SQLException {
    for (Driver driver : ServiceLoader.load(Driver.class)) {
      if (driver.acceptsURL(url)) {
        return driver;
      }
    }
    throw new OptionException(
        "url",
        "no JDBC driver accepts this URL; check it, or add the driver's jar with --jars or"
            + " MORTISE_PLUGINS");
  }
}
