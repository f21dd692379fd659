package dev.mortise.spark.plan;

/** Marks a columnar shuffle whose statistics are the size of its data as rows. */
public interface MeasuresRowBytes {}
