/**
 * Compares a sample of a join's actual output with the same sample from a reference run with AQE
 * off.
 */
@NullMarked
package dev.mortise.verify;

import org.jspecify.annotations.NullMarked;
