package dev.mortise.connectors.text;

import java.io.Serializable;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

/**
 * The configured number and date formats. A null component is detected for each file.
 *
 * @param zone the time zone of timestamps without an offset
 */
public record FormatOptions(
    @Nullable DecimalMark decimalMark,
    @Nullable TimePattern datePattern,
    @Nullable TimePattern timestampPattern,
    ZoneId zone)
    implements Serializable {

  /** The decimal separator. The other character may group thousands. */
  public enum DecimalMark {
    POINT,
    COMMA
  }
}
