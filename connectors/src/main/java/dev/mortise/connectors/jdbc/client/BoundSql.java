package dev.mortise.connectors.jdbc.client;

import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.util.List;

/** SQL text, and the values of its placeholders. */
public record BoundSql(String text, List<Object> values) implements Serializable {
  public BoundSql(String text, Object... values) {
    this(text, List.of(values));
  }

  /** {@code prefix} and {@code suffix} must contain no placeholders. */
  public BoundSql wrap(String prefix, String suffix) {
    return new BoundSql(prefix + text + suffix, values);
  }

  public static BoundSql join(String separator, List<BoundSql> parts) {
    return new BoundSql(
        parts.stream().map(BoundSql::text).collect(joining(separator)),
        parts.stream().flatMap(part -> part.values().stream()).toList());
  }
}
