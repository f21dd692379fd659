package dev.mortise.spi;

import java.util.List;

/** An option that matches columns of two inputs: {@code [id]}, or {@code {user_id: id}}. */
public record ColumnPairs(List<Pair> pairs) {
  /** A column of the left input and the column of the right input that it must equal. */
  public record Pair(String left, String right) {}

  public ColumnPairs {
    pairs = List.copyOf(pairs);
  }
}
