package dev.mortise.spi;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class DurableFilesTest {
  @Test
  void matchesSecondPrecisionTimeWithMillisecondTime() {
    assertThat(DurableFiles.isSameTime(1_742_803_200_123L, 1_742_803_200_000L)).isTrue();
    assertThat(DurableFiles.isSameTime(1_742_803_200_123L, 1_742_803_200_124L)).isFalse();
    assertThat(DurableFiles.isSameTime(1_742_803_201_123L, 1_742_803_200_000L)).isFalse();
  }
}
