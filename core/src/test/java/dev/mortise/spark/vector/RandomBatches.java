package dev.mortise.spark.vector;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.types.UTF8String;

/** Seeded batches of every columnar type and encoding, with their rows as plain Java values. */
public final class RandomBatches {
  public static final List<DataType> TYPES =
      List.of(
          DataTypes.BooleanType,
          DataTypes.ByteType,
          DataTypes.ShortType,
          DataTypes.IntegerType,
          DataTypes.LongType,
          DataTypes.FloatType,
          DataTypes.DoubleType,
          DataTypes.createDecimalType(12, 2),
          DataTypes.createDecimalType(30, 2),
          DataTypes.StringType,
          DataTypes.BinaryType);

  private RandomBatches() {}

  public static List<DataType> chooseTypes(Random random, int count) {
    return Stream.generate(() -> TYPES.get(random.nextInt(TYPES.size()))).limit(count).toList();
  }

  /**
   * Each column has about {@code distinctCount} values, and is plain, dictionary-encoded or a view.
   */
  public static Batch create(Random random, List<DataType> types, int rowCount, int distinctCount) {
    List<HeapVector> columns = new ArrayList<>();
    for (DataType type : types) {
      int encoding = random.nextInt(3);
      int nullPercent = random.nextBoolean() ? 0 : 15;
      int entryCount =
          encoding == 0 ? rowCount : Math.min(distinctCount, 1 + random.nextInt(2 * distinctCount));
      VectorBuilder entries = new VectorBuilder(type, 0);
      for (int entry = 0; entry < entryCount; entry++) {
        boolean isNull = encoding == 0 && random.nextInt(100) < nullPercent;
        entries.append(
            new GenericInternalRow(
                new Object[] {isNull ? null : createValue(type, random.nextInt(distinctCount))}),
            0);
      }
      boolean[] nulls = nullPercent == 0 ? null : new boolean[rowCount];
      for (int row = 0; nulls != null && row < rowCount; row++) {
        nulls[row] = random.nextInt(100) < nullPercent;
      }
      columns.add(
          encoding == 0
              ? entries.build()
              : entries
                  .build()
                  .withIds(
                      rowCount,
                      random.ints(rowCount, 0, entryCount).toArray(),
                      nulls,
                      encoding == 1 ? entryCount : 0));
    }
    return new Batch(columns, rowCount);
  }

  private static Object createValue(DataType type, int index) {
    long number =
        switch (index) {
          case 5 -> Long.MIN_VALUE;
          case 6 -> Long.MAX_VALUE;
          default -> index - 2L;
        };
    String text = index == 0 ? "" : "\u00e9".repeat(index % 23) + index;
    return switch (ValueKind.find(type).orElseThrow()) {
      case BOOLEAN -> index % 2 == 0;
      case BYTE -> (byte) number;
      case SHORT -> (short) number;
      case INT -> (int) number;
      case LONG -> number;
      case FLOAT -> index == 3 ? Float.NaN : number / 4f;
      case DOUBLE -> index == 3 ? Double.NaN : number / 4.0;
      case SMALL_DECIMAL ->
          Decimal.apply(BigDecimal.valueOf(number % 1_000_000_000_000L, 2), 12, 2);
      case LARGE_DECIMAL ->
          Decimal.apply(BigDecimal.valueOf(number, 2).multiply(BigDecimal.valueOf(1_000)), 30, 2);
      case STRING -> UTF8String.fromString(text);
      case BINARY -> text.getBytes(UTF_8);
    };
  }

  /** Returns each value as text, and NULL as null. */
  public static List<List<String>> toRows(List<Batch> batches) {
    List<List<String>> rows = new ArrayList<>();
    for (Batch batch : batches) {
      BatchRow cursor = new BatchRow(batch);
      for (int row = 0; row < batch.rowCount(); row++) {
        rows.add(
            IntStream.range(0, cursor.numFields())
                .mapToObj(cursor.moveTo(row)::genericGet)
                .map(value ->
                    value instanceof byte[] bytes
                        ? HexFormat.of().formatHex(bytes)
                        : Objects.toString(value, null))
                .toList());
      }
    }
    return rows;
  }
}
