package dev.mortise.spark.vector;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

class KeyTableTest {
  @Property(tries = 300, seed = "20270107", shrinking = ShrinkingMode.OFF)
  void assignsTheIdsThatALinkedHashMapDoes(@ForAll long seed) {
    Random random = new Random(seed);
    List<DataType> types =
        RandomBatches.chooseTypes(random, 1 + random.nextInt(3) / 2 * (1 + random.nextInt(2)));
    int distinctCount = List.of(1, 4, 5, 30, 2_000).get(random.nextInt(5));
    List<Batch> batches =
        Stream.generate(
                () -> RandomBatches.create(random, types, random.nextInt(600), distinctCount))
            .limit(3)
            .toList();
    KeyTable table =
        random.nextBoolean() ? new KeyTable(types) : KeyTable.createFor(types, batches);
    Map<List<String>, Integer> expected = new LinkedHashMap<>();
    for (Batch batch : batches) {
      assertThat(table.findOrInsert(batch))
          .isEqualTo(
              RandomBatches.toRows(List.of(batch)).stream()
                  .mapToInt(key -> expected.computeIfAbsent(key, _ -> expected.size()))
                  .toArray());
    }
    Batch probe = RandomBatches.create(random, types, 500, 2 * distinctCount);
    assertThat(table.find(probe))
        .isEqualTo(
            RandomBatches.toRows(List.of(probe)).stream()
                .mapToInt(key -> expected.getOrDefault(key, KeyTable.ABSENT))
                .toArray());
    assertThat(table.getSize()).isEqualTo(expected.size());
  }

  @Test
  void distinguishesKeysWithEqualHashes() {
    int count = 400_000;
    Batch keys =
        new Batch(
            List.of(
                HeapVector.of(
                    DataTypes.LongType, count, new Random(1).longs(count).toArray(), null)),
            count);
    assertThat(IntStream.of(KeyHashes.compute(keys, 0)).distinct().count()).isLessThan(count);
    KeyTable table = new KeyTable(List.of(DataTypes.LongType));
    table.findOrInsert(keys.slice(0, count / 2));

    assertThat(table.find(keys))
        .isEqualTo(
            IntStream.range(0, count)
                .map(row -> row < count / 2 ? row : KeyTable.ABSENT)
                .toArray());
    assertThat(table.findOrInsert(keys)).isEqualTo(IntStream.range(0, count).toArray());
  }
}
