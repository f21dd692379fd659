package dev.mortise.yaml;

import dev.mortise.spi.Names;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;

/** The parameters and secrets in scope, and the interpolation of {@code ${name}}. */
final class Parameters {
  private static final Pattern NAME_PATTERN = Pattern.compile("[A-Za-z_][\\w-]*");
  private static final Pattern PLACEHOLDER = Pattern.compile("\\$(\\$?)\\{([^}]*)}");
  private static final List<String> DECLARATION_KEYS = List.of("type", "default", "doc");

  /** Bounds defaults that reference each other, which could double in length with each line. */
  private static final int MAX_VALUE_LENGTH = 1 << 16;

  private final YamlFile file;
  private final Optional<ZoneId> zone;
  private final Map<String, Object> builtInValues;
  private final Map<String, Object> values = new LinkedHashMap<>();
  private final Set<String> declaredNames = new LinkedHashSet<>();
  private final Map<String, Supplier<Optional<String>>> secrets = new HashMap<>();

  Parameters(YamlFile file, String directory, Instant now, Optional<ZoneId> zone) {
    this.file = file;
    this.zone = zone;
    this.builtInValues =
        Map.of(
            "pipeline.dir",
            directory,
            "today",
            LocalDate.ofInstant(now, zone.orElse(ZoneOffset.UTC)),
            "now",
            now);
  }

  /** Creates a scope that inherits the names of {@code outer}. */
  Parameters(Parameters outer) {
    this.file = outer.file;
    this.zone = outer.zone;
    this.builtInValues = outer.builtInValues;
    values.putAll(outer.values);
    declaredNames.addAll(outer.declaredNames);
    secrets.putAll(outer.secrets);
  }

  /**
   * A parameter's value, and the handler for a type error. {@code text} is empty after an error.
   */
  record Argument(Optional<String> text, Consumer<String> onError) {}

  /**
   * Declares a parameter. Without {@code argument} it takes its default, which may reference
   * earlier parameters.
   *
   * @return false if it has neither an argument nor a default
   */
  boolean declare(YamlFile.Entry entry, Optional<Argument> argument) {
    String name = entry.key();
    String label = "parameter '" + name + "'";
    if (!NAME_PATTERN.matcher(name).matches()) {
      file.report(
          entry.keyNode(),
          "parameter name '"
              + name
              + "' is invalid; use letters, digits, '_' and '-', and start with a letter or '_'");
    }
    Map<String, YamlFile.Entry> declaration =
        entry.value() instanceof MappingNode
            ? file.readEntries(entry.value(), label)
            : Map.of("default", new YamlFile.Entry("default", entry.keyNode(), entry.value()));
    file.reportUnknownKeys(declaration.values(), DECLARATION_KEYS, label + " has no option");
    Optional<Argument> value =
        argument.or(() ->
            Optional.ofNullable(declaration.get("default"))
                .map(YamlFile.Entry::value)
                .filter(node -> !YamlFile.isNull(node))
                .map(node -> readArgument(node, label)));
    ParameterType type =
        Optional.ofNullable(declaration.get("type"))
            .flatMap(
                part -> file.readScalar(part.value(), "'type' of " + label, ParameterType.class))
            .orElse(ParameterType.STRING);
    values.remove(name);
    value.ifPresent(resolved -> {
      try {
        resolved.text().ifPresent(text -> values.put(name, type.parse(text)));
      } catch (IllegalArgumentException e) {
        resolved.onError().accept(label + ": " + e.getMessage());
      }
    });
    declaredNames.add(name);
    return value.isPresent();
  }

  Argument readArgument(Node node, String label) {
    return new Argument(interpolate(node, label), error -> file.report(node, error));
  }

  /** Declares a secret, which is fetched only if it is used. */
  void declareSecret(YamlFile.Entry entry, Supplier<Optional<String>> value) {
    if (declaredNames.contains(entry.key())) {
      file.report(entry.keyNode(), "'" + entry.key() + "' is both a parameter and a secret");
    }
    secrets.put(entry.key(), value);
  }

  Map<String, Object> getValues() {
    return Collections.unmodifiableMap(values);
  }

  /**
   * Returns a scalar with its placeholders replaced, or empty after an error. A doubled dollar sign
   * escapes a placeholder.
   */
  Optional<String> interpolate(Node node, String label) {
    return interpolate(node, label, false);
  }

  /** {@code allowsSecrets} must be true only for a value that is redacted in all output. */
  Optional<String> interpolate(Node node, String label, boolean allowsSecrets) {
    return file.readText(node, label)
        .flatMap(text -> interpolateText(text, node, label, allowsSecrets));
  }

  private Optional<String> interpolateText(
      String text, Node node, String label, boolean allowsSecrets) {
    StringBuilder result = new StringBuilder();
    boolean isResolved = true;
    Matcher placeholder = PLACEHOLDER.matcher(text);
    while (placeholder.find()) {
      Optional<String> value =
          placeholder.group(1).isEmpty()
              ? resolvePlaceholder(placeholder.group(2), node, label, allowsSecrets)
              : Optional.of(placeholder.group().substring(1));
      isResolved &= value.isPresent();
      placeholder.appendReplacement(result, Matcher.quoteReplacement(value.orElse("")));
      if (result.length() > MAX_VALUE_LENGTH) {
        file.report(
            node, label + " exceeds " + MAX_VALUE_LENGTH + " characters after interpolation");
        return Optional.empty();
      }
    }
    return isResolved ? Optional.of(placeholder.appendTail(result).toString()) : Optional.empty();
  }

  private Optional<String> resolvePlaceholder(
      String expression, Node node, String label, boolean allowsSecrets) {
    Placeholder placeholder =
        declaredNames.contains(expression)
            ? new Placeholder(expression, "", "")
            : Placeholder.parse(expression);
    String name = placeholder.name();
    Supplier<Optional<String>> secret = secrets.get(name);
    if (secret != null && allowsSecrets) {
      return secret.get();
    }
    Object value = declaredNames.contains(name) ? values.get(name) : builtInValues.get(name);
    if (value == null) {
      requireDeclared(name, node, label);
      return Optional.empty();
    }
    if (zone.isEmpty()
        && ((name.equals("today") && !declaredNames.contains(name))
            || (value instanceof Instant && !expression.equals(name)))) {
      file.report(
          node,
          label
              + " depends on the time zone, so spark.sql.session.timeZone must be a literal value,"
              + " or set by a profile or --conf");
      return Optional.empty();
    }
    try {
      return Optional.of(placeholder.format(value, zone.orElse(ZoneOffset.UTC)));
    } catch (IllegalArgumentException e) {
      file.report(node, label + ": " + e.getMessage());
      return Optional.empty();
    }
  }

  void requireDeclared(String name, Node node, String label) {
    if (secrets.containsKey(name)) {
      file.report(
          node,
          "%s would expose the secret '%s'; a secret is allowed only in a password option, or in a setting whose name contains password, secret, token or access key"
              .formatted(label, name));
    } else if (!declaredNames.contains(name)) {
      file.report(
          node,
          "%s uses '%s', which is not declared under params%s"
              .formatted(label, name, Names.formatSuggestion(name, declaredNames)));
    }
  }

  /** Returns the first parameter or secret that {@code sql} references as {@code ${name}}. */
  Optional<String> findInterpolatedName(String sql) {
    return PLACEHOLDER
        .matcher(sql)
        .results()
        .map(match -> Placeholder.parse(match.group(2)).name())
        .filter(name ->
            declaredNames.contains(name)
                || secrets.containsKey(name)
                || builtInValues.containsKey(name))
        .findFirst();
  }
}
