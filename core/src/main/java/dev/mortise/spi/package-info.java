/** The public plugin API. Built-in stages use the same one. */
@NullMarked
package dev.mortise.spi;

import org.jspecify.annotations.NullMarked;
