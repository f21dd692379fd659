package dev.mortise.launch;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.mortise.spi.MortiseException;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Starts bin/mortise again with another class path. A library cannot be added through a child class
 * loader, because Comet extends Spark's package-private classes.
 *
 * <p>The new JVM replaces this process, so a scheduler's signals, SIGKILL included, still reach it.
 */
public final class Relauncher {
  /** The arguments that bin/mortise was called with. */
  public static final ScopedValue<List<String>> ARGUMENTS = ScopedValue.newInstance();

  private static final String LAUNCHER_PROPERTY = "mortise.launcher";

  private Relauncher() {}

  /** Returns false if this JVM was not started by bin/mortise. */
  static boolean isAvailable() {
    return System.getProperty(LAUNCHER_PROPERTY) != null;
  }

  /**
   * Returns only if this JVM already has the class path.
   *
   * @param sparkJars replace the current Spark, unless empty
   */
  static void relaunch(List<String> sparkJars, List<String> libraryJars) {
    List<String> classPath =
        List.of(System.getProperty("java.class.path").split(File.pathSeparator));
    if (classPath.containsAll(sparkJars) && classPath.containsAll(libraryJars)) {
      return;
    }
    List<String> command = new ArrayList<>(List.of("/usr/bin/env"));
    if (!sparkJars.isEmpty()) {
      command.add("MORTISE_SPARK_CLASSPATH=" + String.join(File.pathSeparator, sparkJars));
    }
    Stream<String> plugins =
        Optional.ofNullable(System.getenv("MORTISE_PLUGINS")).stream()
            .filter(value -> !value.isEmpty());
    command.add(
        "MORTISE_PLUGINS="
            + String.join(
                File.pathSeparator, Stream.concat(plugins, libraryJars.stream()).toList()));
    command.addAll(List.of("bash", System.getProperty(LAUNCHER_PROPERTY)));
    command.addAll(ARGUMENTS.get());
    replaceProcess(command);
  }

  private static void replaceProcess(List<String> command) {
    String failure = "cannot restart bin/mortise with the pipeline's libraries: execv failed";
    Linker linker = Linker.nativeLinker();
    try (Arena arena = Arena.ofConfined()) {
      // The last element stays NULL.
      MemorySegment arguments = arena.allocate(ADDRESS, command.size() + 1L);
      for (int index = 0; index < command.size(); index++) {
        arguments.setAtIndex(ADDRESS, index, arena.allocateFrom(command.get(index)));
      }
      linker
          .downcallHandle(
              linker.defaultLookup().findOrThrow("execv"),
              FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS))
          .invoke(arguments.getAtIndex(ADDRESS, 0), arguments);
    } catch (Throwable e) {
      throw new MortiseException(MortiseException.Kind.RUN_FAILED, failure + ": " + e, e);
    }
    throw MortiseException.runFailed(failure);
  }
}
