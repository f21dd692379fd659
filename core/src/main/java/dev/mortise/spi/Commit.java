package dev.mortise.spi;

/**
 * One atomic change to all the targets of a run.
 *
 * @param id unique among all commits
 * @param logLocation the {@link CommitLog#getLocation} of the log that holds its decision
 */
public record Commit(String id, String logLocation) {}
