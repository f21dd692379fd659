package dev.mortise.connectors.text;

import java.io.IOException;
import java.io.Reader;
import java.io.Serializable;
import org.apache.hadoop.conf.Configuration;

/**
 * A byte range of one file that contains only whole records.
 *
 * @param firstLine the line number at {@code start}
 */
public record FileSplit(TextFile file, long start, long end, long firstLine)
    implements Serializable {
  public static FileSplit ofWholeFile(TextFile file) {
    return new FileSplit(file, 0, file.length(), 1);
  }

  public boolean isFirst() {
    return start == 0;
  }

  public boolean isLast() {
    return end == file.length();
  }

  public Reader open(Configuration hadoop) throws IOException {
    return file.openReader(hadoop, start, end);
  }
}
