package dev.mortise.verify;

/**
 * An output column and its level of determinism.
 *
 * @param cause why the column is not exact; empty if it is
 */
public record OutputColumn(String name, boolean isKey, DeterminismLevel determinism, String cause) {
  /** In order of decreasing determinism. */
  public enum DeterminismLevel {
    EXACT,
    /** Equal up to rounding, such as a floating-point sum. */
    APPROXIMATE,
    /** Equal unless the order of rows affects it, such as a ranking with ties. */
    ORDER_DEPENDENT,
    NONDETERMINISTIC
  }
}
