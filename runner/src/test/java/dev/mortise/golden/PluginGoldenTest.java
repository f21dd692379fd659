package dev.mortise.golden;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Checks the source and binary compatibility of a plugin written for commit 3a47fba. Its source has
 * the extension .txt, so that refactoring tools skip it.
 */
class PluginGoldenTest {
  private static final String PLUGIN_CLASS = "com.example.legacy.LegacyPlugin";

  @TempDir private static Path classDirectory;

  @BeforeAll
  static void compilePlugin() throws IOException {
    Path source =
        Files.copy(
            Golden.RESOURCES.resolve("plugin/LegacyPlugin.java.txt"),
            classDirectory.resolve("LegacyPlugin.java"));
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    int exitCode =
        ToolProvider.getSystemJavaCompiler()
            .run(
                null,
                errors,
                errors,
                "-proc:none",
                "-cp",
                System.getProperty("java.class.path"),
                "-d",
                classDirectory.toString(),
                source.toString());
    assertThat(exitCode).as(errors.toString(StandardCharsets.UTF_8)).isZero();
    Files.writeString(
        Files.createDirectories(classDirectory.resolve("META-INF/services"))
            .resolve("dev.mortise.spi.Plugin"),
        PLUGIN_CLASS);
  }

  @Test
  void runsPipelineWithPlugin(@TempDir Path directory) throws IOException {
    Golden.copyResource("plugin/query.sql", directory);
    Path pipeline = Golden.copyResource("plugin/pipeline.yaml", directory);
    Path eventLog = directory.resolve("events.txt");

    Golden.runWithPlugins(List.of(classDirectory), 0, "run", pipeline, "-plog=" + eventLog);

    Golden.assertMatches("plugin/events.txt", Files.readAllLines(eventLog));
  }

  @Test
  void runsStagesWithStageTester() throws Exception {
    // Starts the shared session, which the plugin's test uses.
    Golden.runCommand(0, "--version");
    try (URLClassLoader loader = Golden.createPluginLoader(List.of(classDirectory))) {
      Callable<?> test =
          (Callable<?>) loader.loadClass(PLUGIN_CLASS + "$UnitTest").getConstructor().newInstance();

      Golden.assertMatches("plugin/stage-tester.txt", test.call().toString().lines().toList());
    }
  }

  /** descriptors.txt lists what the plugin's class files referenced or overrode at 3a47fba. */
  @Test
  void linksEveryDescriptor() throws IOException {
    assertThat(Files.readAllLines(Golden.RESOURCES.resolve("plugin/descriptors.txt")))
        .isNotEmpty()
        .allSatisfy(line -> assertLinks(line.split(" ", -1)));
  }

  /** {@code fields} holds a kind and a class name, and for a member its name and descriptor. */
  private static void assertLinks(String[] fields) throws ReflectiveOperationException {
    MethodHandles.Lookup lookup = MethodHandles.publicLookup();
    Class<?> owner = lookup.accessClass(Class.forName(fields[1]));
    if (fields.length == 2) {
      assertThat(owner.isInterface() ? "interface" : "class").isEqualTo(fields[0]);
      return;
    }
    String descriptor = fields[3].startsWith("(") ? fields[3] : "()" + fields[3];
    MethodType type = MethodType.fromMethodDescriptorString(descriptor, owner.getClassLoader());
    assertThat(
            switch (fields[0]) {
              case "constructor" -> lookup.findConstructor(owner, type);
              case "method" -> lookup.findVirtual(owner, fields[2], type);
              case "static-method" -> lookup.findStatic(owner, fields[2], type);
              case "static-field" -> lookup.findStaticGetter(owner, fields[2], type.returnType());
              default -> throw new IllegalArgumentException("unknown kind " + fields[0]);
            })
        .isNotNull();
  }
}
