package dev.mortise.spark.operator;

import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.CodeGeneratorWithInterpretedFallback;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Predicate;
import org.apache.spark.sql.catalyst.expressions.codegen.GeneratePredicate;

/**
 * Compiles a bound condition as Spark's joins do. {@code Predicate.create} would evaluate a
 * repeated subexpression first, and so before the test that guards it against an error.
 */
public final class PredicateCompiler
    extends CodeGeneratorWithInterpretedFallback<Expression, BasePredicate> {
  private PredicateCompiler() {}

  public static BasePredicate compile(Expression condition) {
    return new PredicateCompiler().createObject(condition);
  }

  @Override
  public BasePredicate createCodeGeneratedObject(Expression condition) {
    return GeneratePredicate.generate(condition, false);
  }

  @Override
  public BasePredicate createInterpretedObject(Expression condition) {
    return Predicate.createInterpreted(condition);
  }
}
