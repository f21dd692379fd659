/** Join planning: pure functions from statistics and options to a decision with its reason. */
@NullMarked
package dev.mortise.join;

import org.jspecify.annotations.NullMarked;
