package dev.mortise.connectors.jdbc;

import java.util.TimeZone;

/** Changes the JVM's default time zone for one action. */
final class JvmTimeZone {
  private JvmTimeZone() {}

  static void runWith(String zoneId, Runnable action) {
    TimeZone previousZone = TimeZone.getDefault();
    TimeZone.setDefault(TimeZone.getTimeZone(zoneId));
    try {
      action.run();
    } finally {
      TimeZone.setDefault(previousZone);
    }
  }
}
