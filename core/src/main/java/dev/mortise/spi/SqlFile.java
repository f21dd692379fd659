package dev.mortise.spi;

/** An option that names a file with a Spark SQL query, relative to the pipeline's directory. */
public record SqlFile(SqlQuery query) {}
