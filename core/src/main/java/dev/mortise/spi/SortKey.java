package dev.mortise.spi;

import java.util.List;
import org.apache.spark.sql.Column;

/**
 * An option that names a column to order by, with an optional {@code asc} or {@code desc}. NULL is
 * the lowest value.
 */
public record SortKey(String column, boolean descending) {
  public static SortKey parse(String text) {
    return new SortKey(
        text.replaceFirst("(?i)\\s+(asc|desc)$", ""), text.matches("(?is).*\\s+desc"));
  }

  /** Returns the sort expressions for {@code Dataset.orderBy}. */
  public static Column[] orders(List<SortKey> keys) {
    return keys.stream()
        .map(key ->
            key.descending ? Columns.named(key.column).desc() : Columns.named(key.column).asc())
        .toArray(Column[]::new);
  }
}
