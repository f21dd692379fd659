package dev.mortise.spi;

/**
 * The type of the option that selects how a sink treats the existing rows of its target. The option
 * may have any name. It must be a component of the sink's options record, or of an {@link Inline}
 * record in it. If the sink can only append, its options record implements this itself.
 *
 * <p>If an {@link Incremental} stage feeds the sink, the pipeline must set the option explicitly,
 * and {@code --full-refresh} rejects a sink that appends. {@code --every} rejects one with no such
 * input.
 */
public interface SinkMode {
  /** Returns whether the sink adds all of its input to the existing rows. */
  boolean isAppend();
}
