package dev.mortise.connectors.publish;

import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** A local file system that fails at a configured mutation. */
public final class FailingFileSystem extends RawLocalFileSystem {
  private static final AtomicInteger REMAINING_MUTATIONS = new AtomicInteger(Integer.MAX_VALUE);
  private static final AtomicBoolean IS_PERMANENT = new AtomicBoolean();

  enum Failure {
    /** One mutation fails. */
    TRANSIENT,
    /** This and all later mutations fail, as after a kill. */
    PERMANENT
  }

  static void failAfter(int mutationCount, Failure failure) {
    REMAINING_MUTATIONS.set(mutationCount);
    IS_PERMANENT.set(failure == Failure.PERMANENT);
  }

  /** Disables the failure, and returns whether it occurred. */
  static boolean reset() {
    return REMAINING_MUTATIONS.getAndSet(Integer.MAX_VALUE) < 0;
  }

  private static void recordMutation() throws IOException {
    int remaining = REMAINING_MUTATIONS.decrementAndGet();
    if (remaining == -1 || (remaining < 0 && IS_PERMANENT.get())) {
      throw new IOException("No space left on device");
    }
  }

  @Override
  public boolean rename(org.apache.hadoop.fs.Path from, org.apache.hadoop.fs.Path to)
      throws IOException {
    recordMutation();
    return super.rename(from, to);
  }

  @Override
  public boolean delete(org.apache.hadoop.fs.Path path, boolean recursive) throws IOException {
    recordMutation();
    return super.delete(path, recursive);
  }

  @Override
  protected OutputStream createOutputStreamWithMode(
      org.apache.hadoop.fs.Path path,
      boolean append,
      org.apache.hadoop.fs.permission.FsPermission mode)
      throws IOException {
    recordMutation();
    return super.createOutputStreamWithMode(path, append, mode);
  }
}
