package dev.mortise.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LineageTest {
  private static final String STAGES =
      """
      people: {type: read-csv, path: '${pipeline.dir}/people.csv', schema: 'id INT, boss INT, pay INT'}
      extra: {type: sql, query: "SELECT 'x' AS who, 'y' AS over, 1 AS gap"}
      pairs: {type: join, left: people, right: people, keys: {boss: id}, right-prefix: boss_}
      gaps: {type: sql, query: "WITH kept AS (SELECT * FROM pairs WHERE pay > 0) SELECT name AS who, boss_name AS over, boss_pay - pay AS gap FROM kept"}
      result: {type: union, inputs: [gaps, extra]}
      """;

  private Job job;

  @BeforeEach
  void createJob(@TempDir Path directory) throws IOException {
    job = new Job(directory);
    Files.writeString(job.resolve("people.csv"), "id,boss,name,pay\n1,1,a,9\n2,1,b,5\n");
  }

  private static List<String> formatInputFields(JsonNode fields) {
    return fields
        .valueStream()
        .map(field ->
            field.get("name").asText().replaceFirst(".*/", "")
                + " "
                + field.get("field").asText()
                + " "
                + field.at("/transformations/0/subtype").asText())
        .toList();
  }

  @Test
  void writesStartAndCompleteEventsWithColumnLineage() throws IOException {
    job.runStages(STAGES, "--lineage", job.resolve("events/all.jsonl").toString())
        .assertSucceeded();

    List<JsonNode> events =
        new ObjectMapper()
            .readerFor(JsonNode.class)
            .<JsonNode>readValues(job.resolve("events/all.jsonl").toFile())
            .readAll();

    assertThat(events)
        .map(event -> event.get("eventType").asText())
        .containsExactly("START", "COMPLETE");
    assertThat(events.get(0).at("/run/runId")).isEqualTo(events.get(1).requiredAt("/run/runId"));
    JsonNode output = events.get(1).at("/outputs/0");
    assertThat(output.get("namespace").asText() + output.get("name").asText())
        .isEqualTo("file" + job.resolve("out"));
    assertThat(output.at("/outputFacets/outputStatistics/rowCount").asInt()).isEqualTo(3);
    JsonNode lineage = output.at("/facets/columnLineage");
    assertThat(formatInputFields(lineage.at("/fields/over/inputFields")))
        .containsExactlyInAnyOrder("people.csv name IDENTITY", "job.extra over IDENTITY");
    assertThat(formatInputFields(lineage.at("/fields/gap/inputFields")))
        .containsExactlyInAnyOrder("people.csv pay TRANSFORMATION", "job.extra gap IDENTITY");
    assertThat(formatInputFields(lineage.get("dataset")))
        .containsExactlyInAnyOrder(
            "people.csv boss JOIN", "people.csv id JOIN", "people.csv pay FILTER");
  }

  @Test
  void postsFailEventAndToleratesEndpointError() throws IOException {
    List<String> eventTypes = new CopyOnWriteArrayList<>();
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/api/v1/lineage",
        exchange -> {
          eventTypes.add(
              new ObjectMapper().readTree(exchange.getRequestBody()).get("eventType").asText());
          exchange.sendResponseHeaders(eventTypes.size() > 2 ? 400 : 200, -1);
          exchange.close();
        });
    server.start();
    String lineageOption = "--lineage=http://127.0.0.1:" + server.getAddress().getPort();
    try {
      assertThat(
              job.runStages(
                      "result: {type: sql, query: \"SELECT raise_error('no') AS x\"}",
                      lineageOption)
                  .exitCode())
          .isNotZero();
      assertThat(eventTypes).containsExactly("START", "FAIL");

      assertThat(job.runStages(STAGES, lineageOption).assertSucceeded().err())
          .contains("cannot send lineage");
    } finally {
      server.stop(0);
    }
  }
}
