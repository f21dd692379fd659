package dev.mortise.connectors.publish;

import org.apache.hadoop.fs.Path;

/**
 * A hidden file beside a single CSV file. It records that a job wrote the file, so that no line is
 * a title, a total or a blank row. A non-empty marker means that formulas are escaped. The marker
 * is valid until the CSV file is modified.
 */
public final class CsvMarkerFile {
  private static final String SUFFIX = ".exact";

  private CsvMarkerFile() {}

  public static Path getPublishedPath(Path file) {
    return StagingDirectory.getHiddenSibling(file, SUFFIX);
  }

  public static boolean isMarker(Path path) {
    return path.getName().endsWith(SUFFIX);
  }

  public static Path getStagedPath(Path stagedDirectory) {
    return new Path(stagedDirectory, "_" + SUFFIX);
  }
}
