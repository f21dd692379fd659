package dev.mortise.connectors.text;

import dev.mortise.connectors.csv.CsvFormat;
import dev.mortise.connectors.csv.ReadCsv;
import dev.mortise.connectors.file.SourceFiles;
import dev.mortise.connectors.json.ReadJson;
import dev.mortise.fixtures.TestSpark;
import dev.mortise.spi.Ddl;
import dev.mortise.testing.StageTester;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Calls read-csv and read-json without a pipeline. */
public final class TextSources {

  private TextSources() {}

  public static String getResourcePath(String name) {
    return Path.of(URI.create(TextSources.class.getResource("/" + name).toString())).toString();
  }

  /** An empty {@code schema} omits that option. */
  public static ReadCsv.Options createCsvOptions(
      String path, String schema, String encoding, Optional<Quarantine> quarantine) {
    return new ReadCsv.Options(
        SourceFiles.all(path),
        parseSchema(schema),
        Optional.empty(),
        Optional.empty(),
        CsvFormat.TotalRow.FAIL,
        Encoding.parse(encoding),
        Optional.empty(),
        Optional.empty(),
        Optional.empty(),
        List.of(),
        quarantine);
  }

  public static Dataset<Row> readCsv(String path, String schema) {
    return readCsv(path, schema, "UTF-8");
  }

  public static Dataset<Row> readCsv(String path, String schema, String encoding) {
    return new StageTester(TestSpark.SESSION)
        .read(new ReadCsv(), createCsvOptions(path, schema, encoding, Optional.empty()));
  }

  public static Dataset<Row> readJson(String path, String schema) {
    return new StageTester(TestSpark.SESSION)
        .read(
            new ReadJson(),
            new ReadJson.Options(
                SourceFiles.all(path),
                parseSchema(schema),
                Encoding.parse("UTF-8"),
                Optional.empty(),
                Optional.empty(),
                Optional.empty()));
  }

  private static Optional<Ddl> parseSchema(String schema) {
    return Optional.of(schema).filter(text -> !text.isEmpty()).map(Ddl::parse);
  }

  public static List<String> formatRows(Dataset<Row> rows) {
    return rows.collectAsList().stream().map(row -> row.mkString("|")).toList();
  }
}
