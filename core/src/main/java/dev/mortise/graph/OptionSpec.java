package dev.mortise.graph;

import dev.mortise.spi.Inline;
import dev.mortise.spi.Names;
import dev.mortise.spi.Option;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * One option as its record declares it, for the binder, the JSON Schema and the reference.
 *
 * @param type without any enclosing {@code Optional}
 * @param defaultValue the default as YAML, or empty
 */
public record OptionSpec(
    String name, String doc, Type type, String defaultValue, boolean required) {
  /** Lists the options of a record, with those of {@link Inline} components flattened. */
  public static List<OptionSpec> listForRecord(Class<?> recordClass) {
    return Stream.of(recordClass.getRecordComponents())
        .flatMap(component ->
            component.isAnnotationPresent(Inline.class)
                ? listForRecord(component.getType()).stream()
                : Stream.of(of(component)))
        .toList();
  }

  private static OptionSpec of(RecordComponent component) {
    Optional<Option> option = Optional.ofNullable(component.getAnnotation(Option.class));
    String defaultValue = option.map(Option::orElse).orElse("");
    Class<?> rawType = component.getType();
    boolean isOptional =
        Set.of(Optional.class, List.class, Map.class).contains(rawType)
            || !defaultValue.isEmpty()
            || (isOptionsRecord(rawType)
                && listForRecord(rawType).stream().noneMatch(OptionSpec::required));
    return new OptionSpec(
        Names.toKebabCase(component.getName()),
        option.map(Option::doc).orElse(""),
        rawType == Optional.class
            ? getTypeArgument(component.getGenericType(), 0)
            : component.getGenericType(),
        defaultValue,
        !isOptional);
  }

  public static boolean isOptionsRecord(Class<?> type) {
    return type.isRecord()
        && Stream.of(type.getRecordComponents())
            .anyMatch(component ->
                component.isAnnotationPresent(Option.class)
                    || component.isAnnotationPresent(Inline.class));
  }

  public static Type getTypeArgument(Type type, int index) {
    return ((ParameterizedType) type).getActualTypeArguments()[index];
  }
}
