package dev.mortise.spi;

import java.time.ZoneId;
import org.apache.spark.sql.SparkSession;

/** The time zone in which a session reads and prints timestamps. */
public final class SessionTimeZone {
  public static final String SETTING = "spark.sql.session.timeZone";

  private SessionTimeZone() {}

  /**
   * Returns the session's zone. Spark also accepts an offset with a one-digit hour, such as +5:30.
   */
  public static ZoneId of(SparkSession spark) {
    return ZoneId.of(
        spark.conf().get(SETTING).replaceFirst("([+-])(\\d):", "$10$2:"), ZoneId.SHORT_IDS);
  }
}
