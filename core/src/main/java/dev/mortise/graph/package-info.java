/** A pipeline as a validated graph of stages. No class here starts Spark. */
@NullMarked
package dev.mortise.graph;

import org.jspecify.annotations.NullMarked;
