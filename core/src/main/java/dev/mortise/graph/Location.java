package dev.mortise.graph;

/** A position in a pipeline file. Lines and columns are 1-based. */
public record Location(String file, int line, int column) {
  @Override
  public String toString() {
    return file + ":" + line + ":" + column;
  }
}
