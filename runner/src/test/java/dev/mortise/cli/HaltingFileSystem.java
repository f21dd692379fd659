package dev.mortise.cli;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** The local disk, in a process that dies as it is about to publish its second file. */
public final class HaltingFileSystem extends RawLocalFileSystem {
  private static final AtomicInteger PUBLISHED = new AtomicInteger();

  @Override
  public boolean rename(org.apache.hadoop.fs.Path from, org.apache.hadoop.fs.Path to)
      throws IOException {
    if (to.getParent().getName().equals("out") && PUBLISHED.incrementAndGet() == 2) {
      Runtime.getRuntime().halt(137);
    }
    return super.rename(from, to);
  }
}
