package dev.mortise.spi;

import java.util.Map;
import java.util.regex.Pattern;

/**
 * A library that only some pipelines need. A local run downloads it, and under spark-submit its
 * absence is an error that lists the packages to add.
 *
 * @param neededBy matches {@code type=} and a stage's type, or {@code name=value} for an option or
 *     a Spark setting
 * @param marker the name of a class that is on the class path if the library is
 * @param packages Maven coordinates, as for {@code --packages}
 * @param settings Spark settings that it needs before the session starts
 */
public record Library(
    String name, Pattern neededBy, String marker, String packages, Map<String, String> settings) {}
