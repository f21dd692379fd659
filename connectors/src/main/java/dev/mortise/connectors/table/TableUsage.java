package dev.mortise.connectors.table;

import dev.mortise.spi.StageContext;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.fs.Path;

/** The tables that one run reads and writes. */
final class TableUsage {
  final Set<Path> readLocations = new HashSet<>();
  final Set<String> writtenNames = new HashSet<>();

  /** The version that sources without time travel read; empty for a table with no commit. */
  final Map<Path, Optional<String>> pinnedVersions = new HashMap<>();

  private TableUsage() {}

  static TableUsage of(StageContext context) {
    return context.shared(TableUsage.class, TableUsage::new);
  }
}
