package dev.mortise.report;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The physical plan of one of a sink's queries, before AQE changed it and after. */
public record QueryReport(
    @JsonProperty("sink") String sink,
    @JsonProperty("initialPlan") List<Operator> initialPlan,
    @JsonProperty("finalPlan") List<Operator> finalPlan) {
  /**
   * One operator of a plan.
   *
   * @param detail its expressions, which can contain key values
   * @param fallbackReason under a native engine, the reason that the operator ran on the JVM
   */
  public record Operator(
      @JsonProperty("depth") int depth,
      @JsonProperty("name") String name,
      @JsonProperty("detail") String detail,
      @JsonProperty("notNative") @Nullable String fallbackReason) {

    public boolean isNative() {
      return name.startsWith("Comet");
    }
  }

  /**
   * Returns a copy with {@code transform} applied to every string that can contain a data value.
   */
  public QueryReport withDetails(UnaryOperator<String> transform) {
    UnaryOperator<List<Operator>> transformPlan =
        plan ->
            plan.stream()
                .map(operator ->
                    new Operator(
                        operator.depth,
                        operator.name,
                        transform.apply(operator.detail),
                        operator.fallbackReason == null
                            ? null
                            : transform.apply(operator.fallbackReason)))
                .toList();
    return new QueryReport(sink, transformPlan.apply(initialPlan), transformPlan.apply(finalPlan));
  }
}
