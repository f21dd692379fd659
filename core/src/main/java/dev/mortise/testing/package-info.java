/** Helps plugin authors test their stages. */
@NullMarked
package dev.mortise.testing;

import org.jspecify.annotations.NullMarked;
