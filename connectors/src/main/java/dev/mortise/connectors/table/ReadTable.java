package dev.mortise.connectors.table;

import dev.mortise.spi.StageType;
import java.util.Optional;

@StageType(name = "read-table", doc = "Reads a table or a view of a Spark catalog, in any format.")
public final class ReadTable extends TableSource {
  public ReadTable() {
    super(Optional.empty());
  }
}
