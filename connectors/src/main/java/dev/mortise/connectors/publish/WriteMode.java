package dev.mortise.connectors.publish;

import dev.mortise.spi.SinkMode;

/** How a sink treats the existing data in its directory. */
public enum WriteMode implements SinkMode {
  /** Replaces the written and declared partitions, or all of an unpartitioned directory. */
  OVERWRITE,
  OVERWRITE_ALL,
  APPEND,
  FAIL;

  @Override
  public boolean isAppend() {
    return this == APPEND;
  }
}
