package dev.mortise.run;

import dev.mortise.graph.StageSpec;
import dev.mortise.spark.SinkQueries;
import dev.mortise.spi.Destination;
import java.time.Duration;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** A sink whose rows are written and not yet published. */
record StagedSink(
    StageSpec spec,
    Destination destination,
    Dataset<Row> rows,
    SinkQueries queries,
    Duration elapsed) {}
