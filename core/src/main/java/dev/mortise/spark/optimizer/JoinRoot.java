package dev.mortise.spark.optimizer;

import dev.mortise.spark.compat.PassThroughNode;
import dev.mortise.spark.sampling.SampledJoin;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Marks the output of a single join or of a {@link JoinGroup}. The rules may change anything below
 * it but not its rows, so it is where the rows are verified. {@link InsertRowSamplers} removes it.
 */
public final class JoinRoot extends PassThroughNode<JoinRoot.Properties> {
  /** Equal copies of a join share one instance, and instances compare by identity. */
  public static final class Properties {
    final boolean isGroup;
    final Optional<SampledJoin> sampled;

    /** Why the rows are not sampled, unless the user turned verification off. */
    final Optional<String> unverifiableReason;

    Properties(
        boolean isGroup, Optional<SampledJoin> sampled, Optional<String> unverifiableReason) {
      this.isGroup = isGroup;
      this.sampled = sampled;
      this.unverifiableReason = unverifiableReason;
    }
  }

  public JoinRoot(Properties properties, LogicalPlan child) {
    super(properties, child);
  }

  /** Rewrites each group of a plan, outer groups first. */
  static LogicalPlan rewriteGroups(LogicalPlan plan, UnaryOperator<LogicalPlan> rewrite) {
    return OptimizerRule.rewriteDown(
        plan,
        node ->
            node instanceof JoinRoot root && root.getArgument().isGroup
                ? root.withNewChildInternal(rewrite.apply(root.child()))
                : node);
  }

  static LogicalPlan removeAll(LogicalPlan plan) {
    return OptimizerRule.rewriteUp(
        plan, node -> node instanceof JoinRoot root ? root.child() : node);
  }

  @Override
  public LogicalPlan withNewChildInternal(LogicalPlan newChild) {
    return new JoinRoot(getArgument(), newChild);
  }
}
