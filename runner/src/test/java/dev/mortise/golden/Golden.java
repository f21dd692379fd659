package dev.mortise.golden;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.mortise.cli.InProcessMain;
import java.io.IOException;
import java.io.StringWriter;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Runs commands and compares their output with the files in {@code src/test/resources/golden}. The
 * golden tests use no other fixture, so that refactoring cannot change what they expect.
 */
final class Golden {
  static final Path RESOURCES =
      Path.of(System.getProperty("mortise.home"), "runner/src/test/resources/golden");
  static final ObjectMapper JSON = new ObjectMapper();

  private static final Pattern TEST_PLUGIN_REGISTRATION =
      Pattern.compile("(/test-classes|-tests\\.jar!|/src/test/resources)/META-INF/services/");

  private Golden() {}

  /** Runs a command with the built-in stages and {@link ProbePlugin}, and returns its stdout. */
  static String runCommand(int expectedExitCode, Object... arguments) throws IOException {
    return runWithPlugins(List.of(RESOURCES.resolve("probe")), expectedExitCode, arguments);
  }

  static String runWithPlugins(
      List<Path> pluginClassPath, int expectedExitCode, Object... arguments) throws IOException {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    ClassLoader original = Thread.currentThread().getContextClassLoader();
    try (URLClassLoader loader = createPluginLoader(pluginClassPath)) {
      Thread.currentThread().setContextClassLoader(loader);
      int exitCode =
          InProcessMain.execute(
              Stream.of(arguments).map(Object::toString).toArray(String[]::new), out, err);
      assertThat(exitCode).as("%s%s", err, out).isEqualTo(expectedExitCode);
    } finally {
      Thread.currentThread().setContextClassLoader(original);
    }
    return out.toString();
  }

  /** Returns a loader that adds {@code classPath} and hides the plugins of other tests. */
  static URLClassLoader createPluginLoader(List<Path> classPath) throws IOException {
    List<URL> urls = new ArrayList<>();
    for (Path entry : classPath) {
      urls.add(entry.toUri().toURL());
    }
    return new URLClassLoader(urls.toArray(URL[]::new), Golden.class.getClassLoader()) {
      @Override
      public Enumeration<URL> getResources(String name) throws IOException {
        return Collections.enumeration(
            Collections.list(super.getResources(name)).stream()
                .filter(url -> !TEST_PLUGIN_REGISTRATION.matcher(url.toString()).find())
                .toList());
      }
    };
  }

  /** Saves {@code actualLines} under {@code target/golden}, and compares them with a resource. */
  static void assertMatches(String resourceName, Collection<String> actualLines)
      throws IOException {
    Path actualFile = Path.of("target/golden", resourceName).toAbsolutePath();
    Files.createDirectories(actualFile.getParent());
    Files.write(actualFile, actualLines);
    assertThat(actualFile)
        .as("a public format changed; if that is intended, copy the actual file to %s", RESOURCES)
        .hasSameTextualContentAs(RESOURCES.resolve(resourceName));
  }

  /** Copies a resource file into {@code directory}, and returns the copy. */
  static Path copyResource(String resourceName, Path directory) throws IOException {
    Path resource = RESOURCES.resolve(resourceName);
    return Files.copy(resource, directory.resolve(resource.getFileName()));
  }

  /** Runs {@code sql} on DuckDB, and returns the first column of its result, if it has one. */
  static List<String> queryDuckDb(String sql) throws SQLException {
    List<String> values = new ArrayList<>();
    try (Connection connection = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = connection.createStatement()) {
      if (statement.execute(sql)) {
        try (ResultSet rows = statement.getResultSet()) {
          while (rows.next()) {
            values.add(rows.getString(1));
          }
        }
      }
    }
    return values;
  }

  /** Returns the sorted lines of the data files in a sink's directory. */
  static List<String> readOutputLines(Path directory) throws IOException {
    List<String> lines = new ArrayList<>();
    for (Path file : listFiles(directory, "(.*/)?part-[^/]*")) {
      lines.addAll(Files.readAllLines(file));
    }
    return lines.stream().sorted().toList();
  }

  /** Lists the files whose path relative to {@code directory} matches {@code regex}. */
  static List<Path> listFiles(Path directory, String regex) throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      return files
          .filter(Files::isRegularFile)
          .filter(file -> directory.relativize(file).toString().matches(regex))
          .sorted()
          .toList();
    }
  }
}
