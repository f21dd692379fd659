package dev.mortise.spi;

/** An optional interface for the options record of a source or a transform. */
public interface Incremental {
  /**
   * Returns whether the stage outputs only the rows that are new since the last run. Every
   * downstream sink must then set its {@link SinkMode} option explicitly, if it has one.
   */
  boolean isIncremental();
}
