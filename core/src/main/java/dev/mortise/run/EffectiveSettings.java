package dev.mortise.run;

import dev.mortise.advice.JoinExecutionMetrics;
import dev.mortise.graph.Pipeline;
import dev.mortise.graph.SecretDetector;
import dev.mortise.graph.StageSpec;
import dev.mortise.report.SettingReport;
import dev.mortise.spi.Secret;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/** Lists the settings that affect a run's plans, each with its source. */
final class EffectiveSettings {
  /** Other keys may hold secrets, such as the executors' environment. */
  private static final Pattern REPORTED_KEYS =
      Pattern.compile(
          "spark\\.(master|serializer|(sql|default|shuffle|memory|comet|mortise)\\..*|(driver|executor)\\.(memory|cores|instances|maxResultSize))");

  private EffectiveSettings() {}

  static List<SettingReport> listForSession(
      Pipeline pipeline, SparkSession base, SparkSession run) {
    Map<String, String> baseSettings =
        scala.jdk.javaapi.CollectionConverters.asJava(base.conf().getAll());
    List<SettingReport> settings = new ArrayList<>();
    new TreeMap<>(scala.jdk.javaapi.CollectionConverters.asJava(run.conf().getAll()))
        .forEach((key, value) -> {
          if (REPORTED_KEYS.matcher(key).matches() || pipeline.sparkSettings().containsKey(key)) {
            boolean isUserSetting =
                value.equals(pipeline.sparkSettings().getOrDefault(key, baseSettings.get(key)));
            boolean isSecret = SecretDetector.mayContainCredential(key, value);
            settings.add(
                new SettingReport(
                    null,
                    key,
                    isSecret || !REPORTED_KEYS.matcher(key).matches()
                        ? Secret.HIDDEN
                        : SecretDetector.redact(value, pipeline),
                    isUserSetting
                        ? pipeline.findOrigin(key).orElse("Spark's configuration")
                        : "Mortise"));
          }
        });
    return settings;
  }

  static Stream<SettingReport> streamForJoin(
      Pipeline pipeline, StageSpec stage, JoinExecutionMetrics metrics) {
    return metrics.settings().entrySet().stream()
        .map(entry -> {
          String source = entry.getValue().source();
          return new SettingReport(
              stage.name(),
              entry.getKey(),
              entry.getValue().value(),
              stage.declaredOptions().stream()
                  .filter(option -> option.path().equals(source))
                  .findFirst()
                  .map(option -> option.location().toString())
                  .or(() -> pipeline.findOrigin(source).map(origin -> source + ", " + origin))
                  .orElse(source.equals(entry.getKey()) ? "default" : source));
        });
  }
}
