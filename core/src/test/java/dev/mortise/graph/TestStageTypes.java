package dev.mortise.graph;

import dev.mortise.spi.Incremental;
import dev.mortise.spi.Option;
import dev.mortise.spi.Sink;
import dev.mortise.spi.Source;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;

/** Stage classes that are only described, and never run. */
final class TestStageTypes {
  record Options(@Option(doc = "Whether the stage is incremental.") boolean isIncremental)
      implements Incremental {}

  @StageType(name = "read", doc = "A source.")
  interface Read extends Source<Options> {}

  @StageType(name = "split", doc = "A transform with a second output.", outputs = "rejected")
  interface Split extends Transform<Options> {}

  @StageType(name = "write", doc = "A sink.")
  interface Write extends Sink<Options> {}

  private TestStageTypes() {}
}
