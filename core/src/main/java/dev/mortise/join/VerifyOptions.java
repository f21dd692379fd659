package dev.mortise.join;

import dev.mortise.spi.Option;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.math.NumberUtils;

/** The {@code verify} options of a join. */
public record VerifyOptions(
    @Option(doc = "What a mismatch or a skipped verification does to the run.", orElse = "fail")
        Mode mode,
    @Option(doc = "How many key ranges to sample, or 'all' to compare every row.", orElse = "8")
        Ranges ranges,
    @Option(doc = "Selects the ranges. By default it is random for each run.") Optional<Long> seed,
    @Option(doc = "Values of the first key, or ranges such as 100..200, that are always compared.")
        List<KeyRange> keys,
    @Option(doc = "How long the reference may run.") Optional<Duration> budget) {

  /** The key space is hashed into this many ranges. */
  public static final int ALL_RANGES = 1024;

  public static final VerifyOptions DEFAULT =
      new VerifyOptions(Mode.FAIL, new Ranges(8), Optional.empty(), List.of(), Optional.empty());

  /** What a mismatch or a skipped verification does to the run. */
  public enum Mode {
    FAIL,
    REQUIRE,
    WARN,
    OFF
  }

  /** A number of key ranges. */
  public record Ranges(int count) {
    public static Ranges parse(String text) {
      int count = text.equals("all") ? ALL_RANGES : NumberUtils.toInt(text);
      if (count < 1 || count > ALL_RANGES) {
        throw new IllegalArgumentException(
            "'%s' is neither 'all' nor a number from 1 to %d".formatted(text, ALL_RANGES));
      }
      return new Ranges(count);
    }

    public boolean isAll() {
      return count == ALL_RANGES;
    }
  }

  /** An inclusive range of key values. */
  public record KeyRange(String from, String to) {
    public static KeyRange parse(String text) {
      int dots = text.indexOf("..");
      return dots < 0
          ? new KeyRange(text, text)
          : new KeyRange(text.substring(0, dots).strip(), text.substring(dots + 2).strip());
    }
  }
}
