package dev.mortise.join;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class JoinOrderTest {
  private static JoinOrder.Step step(double fanOut, Integer... needs) {
    return new JoinOrder.Step(fanOut, Set.of(needs));
  }

  @Test
  void aLookupThatLeadsToAFilterComesForwardWithIt() {
    assertThat(
            JoinOrder.findCheaperOrder(List.of(step(1), step(1), step(1), step(1), step(0.01, 3))))
        .contains(List.of(3, 4, 0, 1, 2));
  }

  @Test
  void aJoinThatMultipliesRowsGoesLast() {
    assertThat(JoinOrder.findCheaperOrder(List.of(step(50), step(1), step(1))))
        .contains(List.of(1, 2, 0));
  }

  @Test
  void aSmallGainLeavesTheWrittenOrder() {
    assertThat(JoinOrder.findCheaperOrder(List.of(step(1), step(0.9)))).isEmpty();
  }
}
