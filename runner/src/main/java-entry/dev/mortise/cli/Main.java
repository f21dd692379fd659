package dev.mortise.cli;

/**
 * The entry point, for bin/mortise and for spark-submit. It alone is compiled for Java 11, so that
 * an older JVM prints the required version instead of an {@link UnsupportedClassVersionError}.
 */
public final class Main {
  private static final int MIN_JAVA_VERSION = 25;

  private Main() {}

  public static void main(String[] arguments) {
    int javaVersion = Runtime.version().feature();
    if (javaVersion < MIN_JAVA_VERSION) {
      System.err.printf(
          "Mortise needs Java %d or later, and this is Java %d; set JAVA_HOME on the driver and the"
              + " executors%n",
          MIN_JAVA_VERSION, javaVersion);
      System.exit(1);
    }
    int exitCode = MortiseCommand.execute(arguments);
    // YARN treats any System.exit of the driver, even with 0, as a failure.
    if (exitCode != 0) {
      System.exit(exitCode);
    }
  }
}
