package dev.mortise.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.mortise.graph.Pipeline;
import dev.mortise.spi.Library;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LibrariesTest {
  @TempDir Path directory;

  /** Returns a class path with only this jar, which has the library's marker class. */
  private URLClassLoader createLoader(String jarName, SparkLibrary library) throws IOException {
    Path jar = directory.resolve(jarName);
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(jar))) {
      zip.putNextEntry(new ZipEntry(library.markerClass.replace('.', '/') + ".class"));
    }
    return new URLClassLoader(new URL[] {jar.toUri().toURL()}, null);
  }

  private static Libraries findLibraries(ClassLoader loader, String... values) {
    return new Libraries(
        new Pipeline("test", Map.of(), Map.of(), List.of()),
        List.of(),
        List.of(values),
        SparkRelease.SPARK_4_3,
        loader);
  }

  @Test
  void staysOnNewestSparkForDelta() {
    Libraries libraries = findLibraries(ClassLoader.getPlatformClassLoader(), "type=read-delta");

    assertThat(libraries.findReleaseChange()).isEmpty();
    assertThat(libraries.findMissing())
        .singleElement()
        .extracting(Library::packages)
        .asString()
        .contains("delta-spark_4.3");
  }

  @Test
  void movesEveryLibraryToSpark41ForIceberg() {
    Libraries.ReleaseChange change =
        findLibraries(ClassLoader.getPlatformClassLoader(), "type=read-delta", "type=write-iceberg")
            .findReleaseChange()
            .orElseThrow();

    assertThat(change.release()).isEqualTo(SparkRelease.SPARK_4_1);
    assertThat(change.missingPackages()).hasSize(2).allMatch(name -> name.contains("4.1_2.13"));
  }

  @Test
  void selectsReleaseOfUserSuppliedJar() throws IOException {
    try (URLClassLoader loader =
        createLoader("delta-spark_4.1_2.13-4.4.1.jar", SparkLibrary.DELTA)) {
      Libraries libraries = findLibraries(loader, "type=read-delta");

      assertThat(libraries.findReleaseChange())
          .contains(
              new Libraries.ReleaseChange(SparkLibrary.DELTA, SparkRelease.SPARK_4_1, List.of()));
      assertThatThrownBy(libraries::requireCompatible)
          .hasMessageContainingAll("built for Spark 4.1", "delta-spark_4.3_2.13");
    }
  }

  @Test
  void acceptsUnlistedBuildForRunningRelease() throws IOException {
    try (URLClassLoader loader =
        createLoader("iceberg-spark-runtime-4.3_2.13-9.0.0.jar", SparkLibrary.ICEBERG)) {
      assertThat(findLibraries(loader, "type=read-iceberg").findReleaseChange()).isEmpty();
    }
  }
}
