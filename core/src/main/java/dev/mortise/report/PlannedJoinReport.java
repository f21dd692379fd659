package dev.mortise.report;

import java.util.List;

/** The planner's decisions for a join, before its query runs. */
public record PlannedJoinReport(
    String stage,
    String sink,
    String joinType,
    String keys,
    String requestedStrategy,
    String plannedStrategy,
    String reason,
    List<String> rewrites,
    String skew) {}
