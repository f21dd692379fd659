package dev.mortise.spi;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Declares a {@link Stage}'s type name in YAML. */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface StageType {
  /** The value of {@code type:}, in kebab-case. */
  String name();

  /** A one-sentence description, which appears in the JSON Schema. */
  String doc();

  /**
   * Outputs besides the main one. The stage supplies each with {@link StageContext#output}, and
   * other stages name it as {@code stage.output}.
   */
  String[] outputs() default {};
}
