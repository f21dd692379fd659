package dev.mortise.run;

import dev.mortise.compiler.NewRows;
import dev.mortise.graph.Pipeline;
import dev.mortise.graph.SinkModes;
import dev.mortise.graph.StageSpec;
import dev.mortise.spi.MortiseException;
import java.util.Optional;

/** Rejects a run that would append rows that an earlier run has appended. */
public final class RepeatedAppends {
  private RepeatedAppends() {}

  static void reject(Pipeline pipeline, RunOptions options) {
    if (options.fullRefresh()) {
      rejectFullRefresh(pipeline);
    }
    if (options.reuse().isContinuous()) {
      findRepeatingSink(pipeline)
          .ifPresent(sink -> {
            throw MortiseException.invalid(
                "--every: %s has rows from no incremental input, so each batch would append every row again; give each source a 'state', or add a watermark stage%s"
                    .formatted(
                        sink.getLabel(),
                        SinkModes.findAppendOption(sink).isPresent()
                            ? ", or merge or overwrite"
                            : ""));
          });
    }
  }

  /** Returns a sink that would append some of its rows again in each run. */
  public static Optional<StageSpec> findRepeatingSink(Pipeline pipeline) {
    return pipeline.listSinks().stream()
        .filter(sink -> SinkModes.isAppending(sink) && !NewRows.isOnlyOutputOf(sink, pipeline))
        .findFirst();
  }

  public static void rejectFullRefresh(Pipeline pipeline) {
    for (StageSpec sink : pipeline.listSinks()) {
      if (SinkModes.isAppending(sink) && !pipeline.listIncrementalUpstream(sink).isEmpty()) {
        Optional<String> appendOption = SinkModes.findAppendOption(sink);
        String advice =
            appendOption.isPresent()
                ? "make its option '"
                    + appendOption.get()
                    + "' a parameter, and pass a value that replaces all rows (overwrite-all for a"
                    + " built-in sink)"
                : "if that is intended, delete the 'state' directory of each stage before it, and"
                    + " run without --full-refresh";
        throw MortiseException.invalid(
            "--full-refresh: %s would append every row again; %s"
                .formatted(sink.getLabel(), advice));
      }
    }
  }
}
