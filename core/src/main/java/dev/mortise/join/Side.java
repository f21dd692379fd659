package dev.mortise.join;

import dev.mortise.spi.Names;

/** An input of a join. */
public enum Side {
  LEFT,
  RIGHT;

  public Side getOpposite() {
    return this == LEFT ? RIGHT : LEFT;
  }

  public <T> T select(T left, T right) {
    return this == LEFT ? left : right;
  }

  @Override
  public String toString() {
    return Names.toKebabCase(this);
  }
}
