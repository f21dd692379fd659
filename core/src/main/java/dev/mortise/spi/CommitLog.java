package dev.mortise.spi;

import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * A durable key-value store for commit decisions. A key is a category, a slash and a name, in
 * letters, digits and hyphens.
 */
public interface CommitLog {
  /**
   * Returns a Hadoop URL for a {@link DirectoryCommitLog}, or otherwise any stable, unique name.
   */
  String getLocation();

  /**
   * Stores the value of a new key atomically.
   *
   * @throws CommitRejectedException if it is known that the value was not stored
   */
  void write(String key, String value) throws IOException;

  /** Returns empty only if it is certain that the key is absent. */
  Optional<String> read(String key) throws IOException;

  /** Returns the full keys in a category, in any order; the list is empty if there are none. */
  List<String> listKeys(String category) throws IOException;

  /** Deletes a key if it exists. It must work after its participant is closed. */
  void delete(String key) throws IOException;
}
