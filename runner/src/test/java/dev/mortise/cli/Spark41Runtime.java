package dev.mortise.cli;

import dev.mortise.fixtures.Shell;
import dev.mortise.launch.PackageResolver;
import dev.mortise.launch.SparkLibrary;
import dev.mortise.launch.SparkRelease;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;

/** The Spark that bin/mortise fetches for Iceberg and Comet. */
public final class Spark41Runtime {
  private Spark41Runtime() {}

  /** Returns the built jar, Spark's jars and the libraries' jars, and downloads what is missing. */
  public static List<String> resolveClassPath(SparkLibrary... libraries) {
    PackageResolver resolver = new PackageResolver(new SparkConf());
    List<String> jars = new ArrayList<>(List.of(Shell.JAR.toString()));
    jars.addAll(resolver.resolveSpark(SparkRelease.SPARK_4_1));
    Stream.of(libraries)
        .map(library -> List.of(SparkRelease.SPARK_4_1.findPackage(library).orElseThrow()))
        .forEach(packages -> jars.addAll(resolver.resolveLibraries(packages)));
    return jars;
  }
}
