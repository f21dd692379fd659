package dev.mortise.spi;

/** An option that holds a Spark SQL expression. See {@link StageContext#column}. */
public record SqlExpression(String text) {}
