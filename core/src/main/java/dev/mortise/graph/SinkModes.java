package dev.mortise.graph;

import dev.mortise.spi.Inline;
import dev.mortise.spi.Names;
import dev.mortise.spi.SinkMode;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the options of a sink whose type is a {@link SinkMode}. */
public final class SinkModes {
  private SinkModes() {}

  public static List<String> listOptionNames(StageDefinition sink) {
    return OptionSpec.listForRecord(sink.optionsClass()).stream()
        .filter(option ->
            option.type() instanceof Class<?> type && SinkMode.class.isAssignableFrom(type))
        .map(OptionSpec::name)
        .toList();
  }

  public static boolean isAppending(StageSpec sink) {
    return (sink.options() instanceof SinkMode mode && mode.isAppend())
        || findAppendOption(sink).isPresent();
  }

  /** Returns the name of an option whose value makes the sink append. */
  public static Optional<String> findAppendOption(StageSpec sink) {
    return streamAppendOptions(sink.options()).findFirst();
  }

  private static Stream<String> streamAppendOptions(Record options) {
    return Stream.of(options.getClass().getRecordComponents())
        .flatMap(component -> streamAppendOptions(component, options));
  }

  private static Stream<String> streamAppendOptions(RecordComponent component, Record options) {
    Object value = OptionValue.readComponent(component, options);
    return switch (value instanceof Optional<?> optional ? optional.orElse(null) : value) {
      case SinkMode mode when mode.isAppend() -> Stream.of(Names.toKebabCase(component.getName()));
      case Record inlined when component.isAnnotationPresent(Inline.class) ->
          streamAppendOptions(inlined);
      case null, default -> Stream.empty();
    };
  }
}
