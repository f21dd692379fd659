/**
 * The model of report.json. Every key and enum value is declared with {@code @JsonProperty}. Adding
 * a key does not change the format's version.
 */
@NullMarked
package dev.mortise.report;

import org.jspecify.annotations.NullMarked;
