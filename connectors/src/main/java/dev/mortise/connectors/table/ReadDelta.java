package dev.mortise.connectors.table;

import dev.mortise.spi.StageType;
import java.util.Optional;

@StageType(name = "read-delta", doc = "Reads one version of a Delta Lake table.")
public final class ReadDelta extends TableSource {
  public ReadDelta() {
    super(Optional.of(TableFormat.DELTA));
  }
}
