package dev.mortise.spi;

import com.fasterxml.jackson.databind.JsonNode;

/**
 * An option that accepts any YAML. Unquoted numbers and booleans are typed, and every other scalar
 * is a string.
 */
public record Data(JsonNode tree) {}
