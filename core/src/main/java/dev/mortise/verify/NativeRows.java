package dev.mortise.verify;

import java.util.Optional;

/**
 * The output of one of a sink's queries that ran at least partly on a native engine.
 *
 * @param target absent if the rows cannot be compared, or if a join's verification covers them
 * @param reason why {@code target} is absent
 * @param coveringJoin the join whose verified rows only the JVM changed afterwards
 */
public record NativeRows(
    Optional<VerificationTarget> target,
    String reason,
    Optional<VerificationTarget> coveringJoin) {}
