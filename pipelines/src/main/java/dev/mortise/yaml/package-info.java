/** Loads a YAML file as a pipeline, and reports all its errors together. */
@NullMarked
package dev.mortise.yaml;

import org.jspecify.annotations.NullMarked;
