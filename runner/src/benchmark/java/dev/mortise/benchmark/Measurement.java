package dev.mortise.benchmark;

/**
 * One timed run.
 *
 * @param peakMemory the peak execution memory of any task
 * @param simulatedSeconds the measured task times, stage after stage, on 64 simulated slots
 * @param largestTaskShare the largest fraction of a join's rows that one task produced; Mortise
 *     only
 */
record Measurement(
    double seconds,
    long shuffleBytes,
    long peakMemory,
    double simulatedSeconds,
    double largestTaskShare) {
  static final int SIMULATED_SLOTS = 64;
}
