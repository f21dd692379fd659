package dev.mortise.spi;

import java.util.Optional;

/** The limits on the number and the fraction of invalid rows. An empty limit is not enforced. */
public record Tolerance(Optional<Long> maxCount, Optional<Double> maxRatio) {
  /**
   * Checks the limits themselves.
   *
   * @throws OptionException if one is out of range
   */
  public void validate() {
    if (maxCount.filter(count -> count < 0).isPresent()) {
      throw new OptionException("max-count", "'max-count' cannot be negative");
    }
    if (maxRatio.filter(ratio -> !(ratio >= 0 && ratio <= 1)).isPresent()) {
      throw new OptionException(
          "max-ratio", "'max-ratio' must be a fraction from 0 to 1; for 1%, write 0.01");
    }
  }

  /** Returns the first limit that the counts exceed, formatted as its option and value. */
  public Optional<String> findExceededLimit(long invalidRowCount, long totalRowCount) {
    return maxCount
        .filter(limit -> invalidRowCount > limit)
        .map("max-count: %s"::formatted)
        .or(() ->
            maxRatio
                .filter(limit -> (double) invalidRowCount / Math.max(1, totalRowCount) > limit)
                .map("max-ratio: %s"::formatted));
  }
}
