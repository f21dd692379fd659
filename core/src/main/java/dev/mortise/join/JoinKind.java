package dev.mortise.join;

import dev.mortise.spi.Names;

/** A join type, and the rewrites that are legal for it. */
public enum JoinKind {
  INNER,
  LEFT,
  RIGHT,
  FULL,
  SEMI,
  ANTI,
  CROSS;

  /**
   * Returns whether a side's rows may be replicated to several tasks. They may unless a row's
   * output depends on all of its matches.
   */
  public boolean canReplicate(Side side) {
    return switch (this) {
      case INNER, CROSS -> true;
      case LEFT, SEMI, ANTI -> side == Side.RIGHT;
      case RIGHT -> side == Side.LEFT;
      case FULL -> false;
    };
  }

  /** Returns whether AQE may split a side's partition, which replicates the other side's. */
  public boolean canSplit(Side side) {
    return canReplicate(side.getOpposite());
  }

  /** Returns whether a side's unmatched rows are in the output. */
  public boolean keepsUnmatched(Side side) {
    return switch (this) {
      case INNER, CROSS, SEMI -> false;
      case LEFT, ANTI -> side == Side.LEFT;
      case RIGHT -> side == Side.RIGHT;
      case FULL -> true;
    };
  }

  /** Returns whether the right side's columns are in the output. */
  public boolean outputsRight() {
    return this != SEMI && this != ANTI;
  }

  /** Returns the name with its article, such as "an inner join". */
  public String toPhrase() {
    return (this == INNER || this == ANTI ? "an " : "a ") + Names.toKebabCase(this) + " join";
  }
}
