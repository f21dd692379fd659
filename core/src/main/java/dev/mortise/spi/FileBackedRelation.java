package dev.mortise.spi;

import java.util.Map;

/**
 * An optional interface for a source's Spark {@code BaseRelation} that reads files. It exposes them
 * to {@link StageContext#filesFeeding}.
 */
public interface FileBackedRelation {
  /**
   * Returns, by file path, the partition values that the file's directories encode. NULL values are
   * omitted.
   */
  Map<String, Map<String, String>> partitionsByFile();
}
