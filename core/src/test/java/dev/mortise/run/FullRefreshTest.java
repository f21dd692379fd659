package dev.mortise.run;

import static dev.mortise.fixtures.TestRun.FULL_REFRESH;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.fixtures.NoOpDestination;
import dev.mortise.fixtures.RunOutcome;
import dev.mortise.fixtures.TestPipeline;
import dev.mortise.fixtures.TestRun;
import dev.mortise.spi.Destination;
import dev.mortise.spi.Incremental;
import dev.mortise.spi.Inline;
import dev.mortise.spi.Input;
import dev.mortise.spi.Option;
import dev.mortise.spi.Sink;
import dev.mortise.spi.SinkMode;
import dev.mortise.spi.StageContext;
import dev.mortise.spi.StageType;
import dev.mortise.spi.Transform;
import java.nio.file.Path;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FullRefreshTest {
  @TempDir Path directory;

  enum Disposition implements SinkMode {
    INSERT,
    REPLACE;

    @Override
    public boolean isAppend() {
      return this == INSERT;
    }
  }

  @StageType(name = "new-rows", doc = "Returns its input.")
  static final class NewRows implements Transform<NewRows.Options> {
    record Options(Input input, boolean isIncremental) implements Incremental {}

    @Override
    public Dataset<Row> apply(Options options, StageContext context) {
      return context.rows(options.input());
    }
  }

  abstract static class DiscardingSink<O extends Record> implements Sink<O> {
    @Override
    public Destination open(O options, StageContext context) {
      return new NoOpDestination(context);
    }
  }

  @StageType(name = "unrelated-mode", doc = "Has an option 'mode' that is not a SinkMode.")
  static final class UnrelatedModeSink extends DiscardingSink<UnrelatedModeSink.Options> {
    record Options(@Option(doc = "How to open the log file.") String mode) {}
  }

  @StageType(name = "declared-mode", doc = "Has a SinkMode under another name.")
  static final class DeclaredModeSink extends DiscardingSink<DeclaredModeSink.Options> {
    record Options(@Option(doc = "How to treat existing rows.") Disposition ifExists) {}
  }

  @StageType(name = "inlined-mode", doc = "Has an optional SinkMode in an inlined record.")
  static final class InlinedModeSink extends DiscardingSink<InlinedModeSink.Options> {
    record Shared(@Option(doc = "How to treat existing rows.") Optional<Disposition> ifExists) {}

    record Options(@Inline Shared shared) {}
  }

  private TestPipeline createPipeline(boolean isIncremental) {
    return new TestPipeline(directory)
        .withSql("source", "SELECT 7 AS id")
        .withTransform(
            "result",
            "source",
            NewRows.class,
            new NewRows.Options(new Input("source"), isIncremental));
  }

  private TestPipeline createPipeline(boolean isIncremental, Disposition disposition) {
    return createPipeline(isIncremental)
        .withTransform(
            "plugin", "result", DeclaredModeSink.class, new DeclaredModeSink.Options(disposition));
  }

  @Test
  void rejectsAppendAndNamesItsOption() {
    TestPipeline pipeline = createPipeline(true, Disposition.INSERT);

    RunOutcome outcome = pipeline.run(FULL_REFRESH);

    assertThat(outcome.exitCode()).isEqualTo(2);
    assertThat(outcome.err())
        .contains(
            "--full-refresh: declared-mode 'plugin' would append every row again; make its option"
                + " 'if-exists' a parameter");
    assertThat(pipeline.resolve("out")).doesNotExist();
  }

  @Test
  void rejectsOptionalAppendInInlinedRecord() {
    RunOutcome outcome =
        createPipeline(true)
            .withTransform(
                "plugin",
                "result",
                InlinedModeSink.class,
                new InlinedModeSink.Options(
                    new InlinedModeSink.Shared(Optional.of(Disposition.INSERT))))
            .run(FULL_REFRESH);

    assertThat(outcome.exitCode()).isEqualTo(2);
    assertThat(outcome.err()).contains("inlined-mode 'plugin'", "its option 'if-exists'");
  }

  @Test
  void ignoresUnrelatedOptionNamedMode() {
    assertPublishes(
        createPipeline(true)
            .withTransform(
                "plugin",
                "result",
                UnrelatedModeSink.class,
                new UnrelatedModeSink.Options("append")),
        FULL_REFRESH);
  }

  @Test
  void acceptsModeThatDoesNotAppend() {
    assertPublishes(createPipeline(true, Disposition.REPLACE), FULL_REFRESH);
  }

  @Test
  void acceptsAppendWithoutIncrementalInput() {
    assertPublishes(createPipeline(false, Disposition.INSERT), FULL_REFRESH);
  }

  @Test
  void acceptsAppendWithoutFullRefresh() {
    assertPublishes(createPipeline(true, Disposition.INSERT));
  }

  private static void assertPublishes(TestPipeline pipeline, TestRun.Option... options) {
    pipeline.run(options).assertSucceeded();
    assertThat(pipeline.readOutput()).containsExactly("7");
  }
}
