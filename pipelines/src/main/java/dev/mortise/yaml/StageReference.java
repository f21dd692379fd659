package dev.mortise.yaml;

import static java.util.stream.Collectors.joining;

import dev.mortise.graph.OptionSpec;
import dev.mortise.graph.StageCatalog;
import dev.mortise.graph.StageDefinition;
import dev.mortise.spi.ByteSize;
import dev.mortise.spi.ColumnPairs;
import dev.mortise.spi.Data;
import dev.mortise.spi.DatabaseSql;
import dev.mortise.spi.Input;
import dev.mortise.spi.Names;
import dev.mortise.spi.Secret;
import dev.mortise.spi.SqlExpression;
import dev.mortise.spi.SqlQuery;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.lang3.ClassUtils;
import org.apache.commons.lang3.reflect.TypeUtils;

/** The page that lists every stage type and option, from their declarations. */
public final class StageReference {
  private static final Map<Class<?>, String> TYPE_LABELS =
      Map.ofEntries(
          Map.entry(Input.class, "stage"),
          Map.entry(Boolean.class, "true or false"),
          Map.entry(Integer.class, "number"),
          Map.entry(Long.class, "number"),
          Map.entry(Double.class, "number"),
          Map.entry(Duration.class, "time"),
          Map.entry(ByteSize.class, "size"),
          Map.entry(SqlExpression.class, "SQL"),
          Map.entry(SqlQuery.class, "SQL"),
          Map.entry(DatabaseSql.class, "SQL"),
          Map.entry(Secret.class, "secret"),
          Map.entry(ColumnPairs.class, "list or map"),
          Map.entry(Data.class, "YAML"));

  private StageReference() {}

  public static String of(StageCatalog catalog) {
    StringBuilder page =
        new StringBuilder(
            """
            # Stage reference

            <!-- Made by: bin/mortise schema --reference > docs/reference.md -->

            """);
    page.append(
            catalog.getNames().stream().map("[`%1$s`](#%1$s)"::formatted).collect(joining(", ")))
        .append('\n');
    Map<Class<?>, String> firstStageByOptionsClass = new HashMap<>();
    for (String name : catalog.getNames()) {
      StageDefinition type = catalog.find(name).orElseThrow();
      page.append("\n## ").append(name).append("\n\n").append(type.doc());
      String earlierStage = firstStageByOptionsClass.putIfAbsent(type.optionsClass(), name);
      if (earlierStage != null) {
        page.append(" It has the options of [`%1$s`](#%1$s).\n".formatted(earlierStage));
      } else {
        page.append("\n\n| Option | Value | Default | Meaning |\n|---|---|---|---|\n");
        appendOptionRows(type.optionsClass(), "", page);
      }
    }
    return page.toString();
  }

  private static void appendOptionRows(Class<?> record, String prefix, StringBuilder page) {
    for (OptionSpec option : OptionSpec.listForRecord(record)) {
      String defaultText =
          option.required()
              ? "required"
              : option.defaultValue().isEmpty() ? "" : "`" + option.defaultValue() + "`";
      page.append(
          "| `%s` | %s | %s | %s |\n"
              .formatted(
                  prefix + option.name(),
                  describeType(option.type()),
                  defaultText,
                  option.doc().replace("|", "\\|")));
      Class<?> rawType = TypeUtils.getRawType(option.type(), null);
      Class<?> nested =
          rawType == List.class
              ? TypeUtils.getRawType(OptionSpec.getTypeArgument(option.type(), 0), null)
              : rawType;
      if (OptionSpec.isOptionsRecord(nested)) {
        appendOptionRows(
            nested, prefix + option.name() + (rawType == List.class ? "[]." : "."), page);
      }
    }
  }

  private static String describeType(Type type) {
    Class<?> rawType = ClassUtils.primitiveToWrapper(TypeUtils.getRawType(type, null));
    if (rawType == List.class || rawType == Map.class) {
      return rawType == List.class
          ? "list of " + describeType(OptionSpec.getTypeArgument(type, 0))
          : "map to " + describeType(OptionSpec.getTypeArgument(type, 1));
    }
    if (rawType.isEnum()) {
      return Stream.of(rawType.getEnumConstants())
          .map(constant -> "`" + Names.toKebabCase((Enum<?>) constant) + "`")
          .collect(joining(", "));
    }
    return OptionSpec.isOptionsRecord(rawType) ? "map" : TYPE_LABELS.getOrDefault(rawType, "text");
  }
}
