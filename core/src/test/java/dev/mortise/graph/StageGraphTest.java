package dev.mortise.graph;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.spi.Input;
import dev.mortise.spi.Stage;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class StageGraphTest {
  private final StageGraph graph = new StageGraph();
  private final ValidationErrors errors = new ValidationErrors();
  private int line;

  @Test
  void sortsInputsFirstAndOtherwiseKeepsInsertionOrder() {
    addStage("sink", TestStageTypes.Write.class, "split.rejected");
    addStage("unused", TestStageTypes.Read.class);
    addStage("split", TestStageTypes.Split.class, "second", "first");
    addStage("first", TestStageTypes.Read.class);
    addStage("second", TestStageTypes.Read.class);

    assertThat(sortAndValidate()).containsExactly("second", "first", "split", "sink", "unused");
  }

  @Test
  void acceptsAnyOutputOfStageWithUnknownType() {
    addStage("sink", TestStageTypes.Write.class, "unknown.output");
    graph.add("unknown", Optional.empty(), List.of());

    assertThat(sortAndValidate()).containsExactly("unknown", "sink");
  }

  @Test
  void reportsCycleAtClosingEdge() {
    addStage("a", TestStageTypes.Split.class, "b");
    addStage("b", TestStageTypes.Split.class, "a");

    assertThatThrownBy(this::sortAndValidate)
        .hasMessage("pipeline.yaml:2:1: stages form a cycle: a -> b -> a");
  }

  @Test
  void reportsEveryInvalidReferenceInFileOrder() {
    addStage("reader", TestStageTypes.Split.class, "sink");
    addStage("sink", TestStageTypes.Write.class, "orders.reject");
    addStage("orders", TestStageTypes.Split.class, "readr");

    assertThatThrownBy(this::sortAndValidate)
        .hasMessage(
            """
            pipeline.yaml:1:1: split 'reader' reads write 'sink', which is a sink and has no output
            pipeline.yaml:2:1: split 'orders' has no output 'orders.reject'; did you mean 'orders.rejected'?
            pipeline.yaml:3:1: split 'orders' reads unknown stage 'readr'; did you mean 'reader'?\
            """);
  }

  private void addStage(String name, Class<? extends Stage<?>> type, String... inputs) {
    Location location = new Location("pipeline.yaml", ++line, 1);
    graph.add(
        name,
        Optional.of(StageDefinition.of(type)),
        Stream.of(inputs).map(input -> new StageGraph.Edge(new Input(input), location)).toList());
  }

  private List<String> sortAndValidate() {
    List<String> names = graph.sortTopologically(errors);
    errors.throwIfAny();
    return names;
  }
}
