package dev.mortise.connectors.jdbc;

import dev.mortise.connectors.jdbc.client.ConnectionFactory;
import dev.mortise.connectors.jdbc.client.Dialect;
import dev.mortise.connectors.jdbc.dialect.Dialects;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.Secret;
import dev.mortise.spi.SessionTimeZone;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Pattern;
import org.apache.spark.sql.SparkSession;

/** The connection options of a JDBC stage. */
public record Database(
    @Option(doc = "A JDBC URL, without a password.") String url,
    @Option(doc = "The user to connect as.") Optional<String> user,
    @Option(doc = "The user's password.") Optional<Secret> password,
    @Option(doc = "Additional properties for the driver.") Map<String, String> properties) {
  private static final Pattern PASSWORD_IN_URL =
      Pattern.compile("(?i)(password|pwd)\\s*=|//[^/;]*:[^/;]*@|:\\w+/[^/@]+@");

  public Database {
    if (!url.startsWith("jdbc:")) {
      throw new OptionException(
          "url", "'url' must be a JDBC URL, such as jdbc:postgresql://host/database");
    }
    if (PASSWORD_IN_URL.matcher(url).find()) {
      throw new OptionException(
          "url",
          "'url' contains a password, and drivers log their URLs; move it to the option"
              + " 'password'");
    }
  }

  /** The connections use the Spark session's time zone. */
  ConnectionFactory createConnectionFactory(SparkSession spark) {
    Dialect dialect = Dialects.forUrl(url);
    Properties driverProperties = new Properties();
    driverProperties.putAll(dialect.getDriverDefaults());
    driverProperties.putAll(properties);
    user.ifPresent(name -> driverProperties.put("user", name));
    password.ifPresent(secret -> driverProperties.put("password", secret.value()));
    return new ConnectionFactory(url, driverProperties, dialect, SessionTimeZone.of(spark));
  }

  @Override
  public String toString() {
    return url;
  }
}
