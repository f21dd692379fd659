package dev.mortise.join;

/** A join algorithm that a user can request. */
public enum Strategy {
  AUTO,
  BROADCAST,
  SORT_MERGE,
  SHUFFLE_HASH
}
