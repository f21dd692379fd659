package dev.mortise.spi;

/** An option that holds a Spark SQL query. See {@link StageContext#query}. */
public record SqlQuery(String text) {}
