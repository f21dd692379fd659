/** The built-in transforms. */
@NullMarked
package dev.mortise.transform;

import org.jspecify.annotations.NullMarked;
