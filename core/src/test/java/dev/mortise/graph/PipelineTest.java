package dev.mortise.graph;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.spi.Input;
import dev.mortise.spi.Stage;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class PipelineTest {
  private static final Pipeline BRANCHES =
      createPipeline(
          createSource("orders", false),
          createSource("events", true),
          createTransform("valid", "orders"),
          createTransform("order-check", "orders"),
          createTransform("event-check", "events"),
          createSink("order-sink", "valid"),
          createSink("event-sink", "events"));

  @Test
  void selectsUpstreamStagesAsFarAsBoundary() {
    List<StageSpec> targets = List.of(BRANCHES.getStage("order-sink", "test"));

    assertThat(listNames(BRANCHES.selectUpstream(targets, Set.of())))
        .containsExactly("orders", "valid", "order-sink");
    assertThat(listNames(BRANCHES.selectUpstream(targets, Set.of("valid"))))
        .containsExactly("valid", "order-sink");
  }

  @Test
  void keepsChecksUnlessTheyReadRemovedIncrementalStage() {
    assertThat(listNames(BRANCHES.selectSinks(List.of("order-sink"))))
        .containsExactly("orders", "valid", "order-check", "order-sink");
    assertThat(listNames(BRANCHES.selectSinks(List.of("event-sink"))))
        .containsExactly("orders", "events", "order-check", "event-check", "event-sink");
  }

  @Test
  void rejectsNameThatIsNotSink() {
    assertThatThrownBy(() -> BRANCHES.selectSinks(List.of("valid")))
        .hasMessage("--only: split 'valid' is not a sink");
    assertThatThrownBy(() -> BRANCHES.selectSinks(List.of("order-snk")))
        .hasMessage("--only: the pipeline has no stage 'order-snk'; did you mean 'order-sink'?");
  }

  @Test
  void requiresAllSinksOfIncrementalStage() {
    Pipeline pipeline =
        createPipeline(
            createSource("fresh", true), createSink("main", "fresh"), createSink("audit", "fresh"));

    assertThatThrownBy(() -> pipeline.selectSinks(List.of("main")))
        .hasMessage(
            "--only: incremental stage 'fresh' would advance its state without writing to sink"
                + " 'audit'; include both sinks");
    assertThat(pipeline.selectSinks(List.of("main", "audit"))).isEqualTo(pipeline);
  }

  @Test
  void requiresSinkOfRejectedRows() {
    Pipeline pipeline =
        createPipeline(
            createSource("orders", false),
            createTransform("valid", "orders"),
            createSink("main", "valid"),
            createSink("rejects", "valid.rejected"));

    assertThatThrownBy(() -> pipeline.selectSinks(List.of("main")))
        .hasMessage("--only: the rows of 'valid.rejected' would be lost; include its sink");
    assertThat(listNames(pipeline.selectSinks(List.of("rejects"))))
        .containsExactly("orders", "valid", "rejects");
  }

  private static List<String> listNames(Pipeline pipeline) {
    return pipeline.stages().stream().map(StageSpec::name).toList();
  }

  private static Pipeline createPipeline(StageSpec... stages) {
    return new Pipeline("pipeline", Map.of(), Map.of(), List.of(stages));
  }

  private static StageSpec createSource(String name, boolean isIncremental) {
    return createStage(name, TestStageTypes.Read.class, isIncremental, List.of());
  }

  private static StageSpec createTransform(String name, String input) {
    return createStage(name, TestStageTypes.Split.class, false, List.of(new Input(input)));
  }

  private static StageSpec createSink(String name, String input) {
    return createStage(name, TestStageTypes.Write.class, false, List.of(new Input(input)));
  }

  private static StageSpec createStage(
      String name, Class<? extends Stage<?>> type, boolean isIncremental, List<Input> inputs) {
    return new StageSpec(
        name,
        StageDefinition.of(type),
        new TestStageTypes.Options(isIncremental),
        inputs,
        new Location("pipeline.yaml", 1, 1),
        List.of(),
        new SqlScope(Map.of(), Map.of()));
  }
}
