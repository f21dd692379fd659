package dev.mortise.connectors.write;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.mortise.spi.Names;
import dev.mortise.spi.OptionException;
import dev.mortise.spi.SinkMode;
import java.util.List;

/** How a sink treats its table's existing rows. The JSON names are stored with prepared commits. */
public enum TableMode implements SinkMode {
  @JsonProperty("APPEND")
  APPEND,
  /** Replaces the partitions that are written or declared, or all of an unpartitioned table. */
  @JsonProperty("OVERWRITE")
  OVERWRITE,
  @JsonProperty("OVERWRITE_ALL")
  OVERWRITE_ALL,
  /** Updates the rows whose keys match, and inserts the others. */
  @JsonProperty("MERGE")
  MERGE,
  /** Another name for {@link #MERGE}. */
  @JsonProperty("UPSERT")
  UPSERT,
  @JsonProperty("FAIL")
  FAIL;

  @Override
  public boolean isAppend() {
    return this == APPEND;
  }

  public boolean isMerge() {
    return this == MERGE || this == UPSERT;
  }

  public boolean isOverwrite() {
    return this == OVERWRITE || this == OVERWRITE_ALL;
  }

  /** Returns whether writing the same rows twice has the effect of writing them once. */
  public boolean isIdempotent() {
    return isOverwrite() || isMerge();
  }

  public void checkKeys(List<String> keys) {
    if (isMerge() == keys.isEmpty()) {
      throw isMerge()
          ? new OptionException("mode", "mode: " + Names.toKebabCase(this) + " requires 'keys'")
          : new OptionException("keys", "'keys' applies only to mode: merge or upsert");
    }
  }
}
