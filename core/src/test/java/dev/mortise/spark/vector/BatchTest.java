package dev.mortise.spark.vector;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.Test;

class BatchTest {
  @Property(tries = 200, seed = "20270107", shrinking = ShrinkingMode.OFF)
  void keepsRowsThroughEncodingAndConcatenation(@ForAll long seed) {
    Random random = new Random(seed);
    List<DataType> types = RandomBatches.chooseTypes(random, random.nextInt(5));
    List<Batch> batches =
        Stream.generate(() ->
                RandomBatches.create(
                    random, types, random.nextInt(4) * random.nextInt(100), 1 + random.nextInt(50)))
            .limit(random.nextInt(4))
            .toList();
    List<Batch> decoded =
        batches.stream().map(batch -> BatchCodec.decode(BatchCodec.encode(batch), types)).toList();

    assertThat(RandomBatches.toRows(decoded)).isEqualTo(RandomBatches.toRows(batches));
    assertThat(RandomBatches.toRows(List.of(Batch.concat(types, decoded))))
        .isEqualTo(RandomBatches.toRows(batches));
  }

  @Property(tries = 200, seed = "20270107", shrinking = ShrinkingMode.OFF)
  void selectsTheGivenRows(@ForAll long seed) {
    Random random = new Random(seed);
    Batch batch =
        RandomBatches.create(
            random, RandomBatches.chooseTypes(random, 4), 200, 1 + random.nextInt(150));
    int[] rows = random.ints((long) random.nextInt(4) * random.nextInt(100), 0, 200).toArray();

    assertThat(RandomBatches.toRows(List.of(batch.select(rows, rows.length))))
        .isEqualTo(IntStream.of(rows).mapToObj(RandomBatches.toRows(List.of(batch))::get).toList());
  }

  @Test
  void releasesBytesOfRowsThatAreNotSelected() {
    VectorBuilder strings = new VectorBuilder(DataTypes.StringType, 0);
    IntStream.range(0, 1_000)
        .forEach(row ->
            strings.append(
                new GenericInternalRow(new Object[] {UTF8String.fromString("x".repeat(1_000))}),
                0));

    assertThat(strings.build().select(new int[] {7}, 1).getRetainedBytes()).isLessThan(2_000);
  }
}
