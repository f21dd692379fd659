package dev.mortise.graph;

import dev.mortise.spi.MortiseException;
import dev.mortise.spi.Sink;
import dev.mortise.spi.Stage;
import dev.mortise.spi.StageType;
import java.lang.reflect.Type;
import java.util.List;
import org.apache.commons.lang3.reflect.TypeUtils;

/** A stage class and what its annotations declare. */
public record StageDefinition(
    String name,
    String doc,
    List<String> outputs,
    Class<? extends Stage<?>> stageClass,
    Class<? extends Record> optionsClass) {

  /**
   * Reads the annotations of a stage class.
   *
   * @throws MortiseException if it lacks {@link StageType}, or its options type is not a record
   */
  public static StageDefinition of(Class<? extends Stage<?>> stageClass) {
    StageType type = stageClass.getAnnotation(StageType.class);
    if (type == null) {
      throw MortiseException.invalid("plugin class " + stageClass.getName() + " lacks @StageType");
    }
    Type options =
        TypeUtils.getTypeArguments(stageClass, Stage.class).get(Stage.class.getTypeParameters()[0]);
    Class<?> optionsClass = options == null ? null : TypeUtils.getRawType(options, stageClass);
    if (optionsClass == null || !optionsClass.isRecord()) {
      throw MortiseException.invalid(
          "plugin class " + stageClass.getName() + " must name a record as its options");
    }
    return new StageDefinition(
        type.name(),
        type.doc(),
        List.of(type.outputs()),
        stageClass,
        optionsClass.asSubclass(Record.class));
  }

  public boolean isSink() {
    return Sink.class.isAssignableFrom(stageClass);
  }
}
