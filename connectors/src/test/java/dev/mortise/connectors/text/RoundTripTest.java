package dev.mortise.connectors.text;

import static dev.mortise.connectors.text.TextSources.readCsv;
import static dev.mortise.connectors.text.TextSources.readJson;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.mortise.connectors.csv.Separator;
import dev.mortise.connectors.csv.WriteCsv;
import dev.mortise.connectors.file.AbstractFileStageTest;
import dev.mortise.connectors.file.WriteOptions;
import dev.mortise.connectors.json.WriteJson;
import dev.mortise.connectors.publish.WriteMode;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spi.Input;
import dev.mortise.testing.StageTester;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random rows are unchanged by a write and a read, in CSV and in JSON. */
class RoundTripTest extends AbstractFileStageTest {
  private static final SparkSession SPARK = TestSpark.SESSION;

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void preservesSpecialCharactersAndPrecision(long seed) throws IOException {
    Random random = new Random(seed);
    List<String> fragments =
        List.of(
            "", " ", "\"", "\\", ",", ";", "\t", "\n", "\r", "\r\n", "#", "é", "=1", "NULL", "007");
    Supplier<String> randomText =
        () ->
            random.nextInt(6) == 0
                ? null
                : random
                    .ints(random.nextInt(4), 0, fragments.size())
                    .mapToObj(fragments::get)
                    .collect(joining());
    List<Row> rows =
        new ArrayList<>(
            List.of(
                RowFactory.create(null, null, null, null),
                RowFactory.create("", "", null, Double.NaN)));
    for (int row = 0; row < 300; row++) {
      Instant time = Instant.ofEpochSecond(random.nextInt(), random.nextInt(1_000_000) * 1000L);
      rows.add(
          RowFactory.create(
              randomText.get(),
              randomText.get(),
              java.sql.Timestamp.from(time),
              random.nextGaussian() * Math.pow(10, random.nextInt(40) - 20)));
    }
    String schema = "a STRING, b STRING, at TIMESTAMP, x DOUBLE";
    Dataset<Row> data = SPARK.createDataFrame(rows, StructType.fromDDL(schema));

    String path = job.resolve("out").toString();
    WriteOptions options = WriteOptions.of(new Input("rows"), path, WriteMode.OVERWRITE, List.of());

    new StageTester(SPARK)
        .input("rows", data)
        .write(
            new WriteCsv(),
            new WriteCsv.Options(options, Separator.parse(","), WriteCsv.Formulas.ESCAPE));
    assertThat(readCsv(path, schema).collectAsList()).containsExactlyInAnyOrderElementsOf(rows);

    new StageTester(SPARK).input("rows", data).write(new WriteJson(), options);
    assertThat(readJson(path, schema).collectAsList()).containsExactlyInAnyOrderElementsOf(rows);
  }
}
