package dev.mortise.advice;

/** The distribution of a source's rows over the tasks that read them. */
public record ScanMetrics(
    int taskCount, long rowCount, long maxTaskRowCount, long longestTaskMillis) {}
