package dev.mortise.join;

import dev.mortise.spi.ByteSize;
import dev.mortise.spi.Option;
import dev.mortise.spi.OptionException;
import java.util.Optional;

/** The {@code skew} options of a join. */
public record SkewOptions(
    @Option(doc = "How to treat hot keys.", orElse = "auto") Mode mode,
    @Option(doc = "A partition is skewed above this multiple of the median.")
        Optional<Double> factor,
    @Option(doc = "A partition is skewed only above this size, as shuffled.")
        Optional<ByteSize> threshold,
    @Option(doc = "The target size of the pieces of a split partition.")
        Optional<ByteSize> pieceSize,
    @Option(doc = "Split even at the cost of another shuffle.") Optional<Boolean> force) {

  public static final SkewOptions DEFAULT =
      new SkewOptions(
          Mode.AUTO, Optional.empty(), Optional.empty(), Optional.empty(), Optional.empty());

  /** How to treat hot keys. */
  public enum Mode {
    AUTO,
    SPLIT,
    ISOLATE,
    OFF
  }

  public SkewOptions {
    if (factor.isPresent() && !(factor.get() >= 1)) {
      throw new OptionException(
          "factor", "the skew factor must be at least 1, not " + factor.get());
    }
    if (pieceSize.isPresent() && pieceSize.get().bytes() == 0) {
      throw new OptionException("piece-size", "the piece size must be above zero");
    }
  }

  /** Returns whether any option that configures partition splitting is set. */
  boolean hasSplitOptions() {
    return factor.isPresent()
        || threshold.isPresent()
        || pieceSize.isPresent()
        || force.isPresent();
  }
}
