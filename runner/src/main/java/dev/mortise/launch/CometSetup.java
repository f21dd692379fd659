package dev.mortise.launch;

import dev.mortise.spark.CometEngine;
import dev.mortise.spi.MortiseException;
import org.apache.spark.SparkConf;

/** The Spark configuration that Comet requires. */
public final class CometSetup {

  private CometSetup() {}

  /** Throws if Comet's jar cannot work in this Spark. */
  static void requireUsable(boolean submitted) {

    // Comet's shuffle extends package-private Spark classes, so it needs Spark's class loader,
    // which
    // --jars and --packages do not use.
    boolean isOnSparkClassPath = SparkConf.class.getResource("CometPlugin.class") != null;
    if (submitted && !isOnSparkClassPath) {
      throw MortiseException.invalid(
          "Comet must be on Spark's own class path; add its jar ("
              + SparkRelease.SPARK_4_1.findPackage(SparkLibrary.COMET).orElseThrow()
              + ") to --driver-class-path and spark.executor.extraClassPath");
    }
    if (!isOnSparkClassPath && !System.getProperty("os.name").equals("Linux")) {
      throw MortiseException.runFailed(
          "Comet cannot load: its jar has a native library only for Linux; run with --engine"
              + " spark");
    }
  }

  /**
   * Overlaps unpacking the native library, which takes a second, with Spark's start-up. A failure
   * is reported when a run first uses Comet.
   */
  public static void loadLibraryAsync() {
    Thread thread = new Thread(CometEngine::findLibraryError, "mortise-comet-load");
    thread.setDaemon(true);
    thread.start();
  }

  /** Adds Comet's settings. Off-heap memory defaults to half the heap size. */
  public static SparkConf configure(SparkConf conf) {
    Libraries.addSettings(conf, SparkLibrary.COMET.settings);
    long heapBytes =
        conf.get("spark.master", "local").startsWith("local")
            ? Runtime.getRuntime().maxMemory()
            : conf.getSizeAsMb("spark.executor.memory", "1g") << 20;
    return conf.setIfMissing("spark.memory.offHeap.size", (heapBytes >> 21) + "m");
  }
}
