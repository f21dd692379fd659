package dev.mortise.lineage;

import dev.mortise.graph.Pipeline;
import dev.mortise.graph.StageSpec;
import dev.mortise.report.Lineage;
import dev.mortise.report.RunReport;
import io.openlineage.client.OpenLineage;
import io.openlineage.client.OpenLineage.RunEvent.EventType;
import io.openlineage.client.utils.DatasetIdentifier;
import java.net.URI;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;

/** The events of one run. */
public final class RunEvents {
  private final OpenLineage openLineage = new OpenLineage(URI.create("urn:dev.mortise"));
  private final UUID runId = io.openlineage.client.utils.UUIDUtils.generateNewUUID();
  private final Pipeline pipeline;
  private final Configuration hadoop;
  private final Map<String, DatasetIdentifier> identifiersByStage = new HashMap<>();
  private Map<String, String> locations = Map.of();

  public RunEvents(Pipeline pipeline, Configuration hadoop) {
    this.pipeline = pipeline;
    this.hadoop = hadoop;
  }

  public OpenLineage.RunEvent createStartEvent() {
    return createEvent(
        EventType.START,
        openLineage.newRunFacetsBuilder(),
        new Lineage(Map.of(), Map.of()),
        List.of());
  }

  /** {@code resolvedLocations} maps each stage to its dataset's location at run time. */
  public OpenLineage.RunEvent createEndEvent(
      RunReport report, Lineage lineage, Map<String, String> resolvedLocations) {
    identifiersByStage.clear();
    locations = resolvedLocations;
    OpenLineage.RunFacetsBuilder facets = openLineage.newRunFacetsBuilder();
    Optional.ofNullable(report.error())
        .ifPresent(
            error -> facets.errorMessage(openLineage.newErrorMessageRunFacet(error, "JAVA", null)));
    return createEvent(
        report.status() == RunReport.Status.SUCCEEDED ? EventType.COMPLETE : EventType.FAIL,
        facets,
        lineage,
        report.sinks());
  }

  private OpenLineage.RunEvent createEvent(
      EventType type,
      OpenLineage.RunFacetsBuilder facets,
      Lineage lineage,
      List<RunReport.SinkReport> sinks) {
    // The schema of a table is known only once the run has connected.
    Predicate<StageSpec> hasIdentifier =
        stage -> type != EventType.START || !DatasetIdentifiers.needsResolution(stage);
    List<OpenLineage.InputDataset> inputs =
        pipeline.stages().stream()
            .filter(stage -> stage.inputs().isEmpty())
            .filter(hasIdentifier)
            .map(source ->
                openLineage.newInputDataset(
                    getIdentifier(source.name()).getNamespace(),
                    getIdentifier(source.name()).getName(),
                    createSchemaFacets(source, lineage).build(),
                    null))
            .toList();
    return openLineage.newRunEvent(
        ZonedDateTime.now(ZoneOffset.UTC),
        type,
        openLineage.newRun(runId, facets.build()),
        openLineage.newJob(
            System.getenv().getOrDefault("OPENLINEAGE_NAMESPACE", "default"),
            pipeline.name(),
            null),
        inputs,
        pipeline.listSinks().stream()
            .filter(hasIdentifier)
            .map(sink -> createOutputDataset(sink, lineage, sinks))
            .toList());
  }

  private DatasetIdentifier getIdentifier(String stage) {
    return identifiersByStage.computeIfAbsent(
        stage,
        name ->
            DatasetIdentifiers.identify(
                pipeline,
                pipeline.getStage(name, name),
                Optional.ofNullable(locations.get(name)),
                hadoop));
  }

  private OpenLineage.DatasetFacetsBuilder createSchemaFacets(StageSpec stage, Lineage lineage) {
    OpenLineage.DatasetFacetsBuilder facets = openLineage.newDatasetFacetsBuilder();
    Optional.ofNullable(lineage.schemas().get(stage.name()))
        .ifPresent(schema ->
            facets.schema(
                openLineage.newSchemaDatasetFacet(
                    Stream.of(schema.fields())
                        .map(field ->
                            openLineage
                                .newSchemaDatasetFacetFieldsBuilder()
                                .name(field.name())
                                .type(field.dataType().catalogString())
                                .build())
                        .toList())));
    return facets;
  }

  private OpenLineage.OutputDataset createOutputDataset(
      StageSpec sink, Lineage lineage, List<RunReport.SinkReport> sinks) {
    OpenLineage.DatasetFacetsBuilder facets = createSchemaFacets(sink, lineage);
    Optional.ofNullable(lineage.sinks().get(sink.name()))
        .ifPresent(origins -> facets.columnLineage(createColumnLineageFacet(origins)));
    OpenLineage.OutputDatasetOutputFacetsBuilder outputFacets =
        openLineage.newOutputDatasetOutputFacetsBuilder();
    sinks.stream()
        .filter(report -> report.stage().equals(sink.name()) && report.published())
        .forEach(report ->
            outputFacets.outputStatistics(
                openLineage.newOutputStatisticsOutputDatasetFacet(report.rowCount(), null, null)));
    return openLineage.newOutputDataset(
        getIdentifier(sink.name()).getNamespace(),
        getIdentifier(sink.name()).getName(),
        facets.build(),
        outputFacets.build());
  }

  private OpenLineage.ColumnLineageDatasetFacet createColumnLineageFacet(Lineage.SinkLineage sink) {
    OpenLineage.ColumnLineageDatasetFacetFieldsBuilder fields =
        openLineage.newColumnLineageDatasetFacetFieldsBuilder();
    sink.originsByColumn()
        .forEach((column, origins) ->
            fields.put(
                column,
                openLineage
                    .newColumnLineageDatasetFacetFieldsAdditionalBuilder()
                    .inputFields(
                        origins.stream()
                            .map(origin ->
                                createInputField(
                                    origin,
                                    "DIRECT",
                                    origin.isIdentity() ? "IDENTITY" : "TRANSFORMATION"))
                            .toList())
                    .build()));
    return openLineage.newColumnLineageDatasetFacet(
        fields.build(),
        sink.indirectOrigins().entrySet().stream()
            .flatMap(step ->
                step.getValue().stream()
                    .map(origin -> createInputField(origin, "INDIRECT", step.getKey())))
            .toList());
  }

  private OpenLineage.InputField createInputField(
      Lineage.Origin origin, String type, String subtype) {
    return openLineage.newInputField(
        getIdentifier(origin.stage()).getNamespace(),
        getIdentifier(origin.stage()).getName(),
        origin.column(),
        List.of(
            openLineage.newInputFieldTransformationsBuilder().type(type).subtype(subtype).build()));
  }
}
