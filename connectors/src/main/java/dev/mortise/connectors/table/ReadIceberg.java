package dev.mortise.connectors.table;

import dev.mortise.spi.StageType;
import java.util.Optional;

@StageType(name = "read-iceberg", doc = "Reads one snapshot of an Iceberg table.")
public final class ReadIceberg extends TableSource {
  public ReadIceberg() {
    super(Optional.of(TableFormat.ICEBERG));
  }
}
