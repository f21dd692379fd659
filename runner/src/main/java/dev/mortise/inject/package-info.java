/** Guice wiring. No other package uses Guice, so that the jar can relocate it. */
@NullMarked
package dev.mortise.inject;

import org.jspecify.annotations.NullMarked;
