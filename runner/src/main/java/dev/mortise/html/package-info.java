/** A run's report as a self-contained HTML file. */
@NullMarked
package dev.mortise.html;

import org.jspecify.annotations.NullMarked;
