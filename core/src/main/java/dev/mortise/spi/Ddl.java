package dev.mortise.spi;

import org.apache.spark.sql.types.StructType;

/** An option that lists columns and their types, as in {@code id BIGINT, day DATE}. */
public record Ddl(StructType type) {
  /**
   * Parses a column list.
   *
   * @throws IllegalArgumentException if {@code text} is not valid Spark DDL
   */
  public static Ddl parse(String text) {
    try {
      return new Ddl(StructType.fromDDL(text));
    } catch (Exception e) {
      String cause =
          String.valueOf(e.getMessage()).strip().replaceAll("(?s)^\\[\\S+] |\\s*SQLSTATE.*", "");
      throw new IllegalArgumentException("write columns as 'name TYPE, name TYPE': " + cause, e);
    }
  }
}
