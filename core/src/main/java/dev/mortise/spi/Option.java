package dev.mortise.spi;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Declares a component of an options record. {@code pieceSize} is {@code piece-size} in YAML.
 *
 * <p>A component is a {@code String}, {@code boolean}, {@code int}, {@code long}, {@code double},
 * enum, {@code Duration}, {@link ByteSize}, {@link Input}, {@link SqlExpression}, {@link SqlQuery},
 * {@link SqlFile}, {@link DatabaseSql}, {@link ColumnPairs}, {@link Data}, a class with a static
 * {@code parse(String)}, or another options record; or a {@code List}, a {@code Map} from {@code
 * String}, or an {@code Optional} of those.
 *
 * <p>A list, a map or an {@code Optional} that is omitted is empty, and a nested record has its
 * defaults. Anything else is required unless it has {@link #orElse}. For a rule that spans options,
 * throw {@link OptionException} from the record's constructor.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.RECORD_COMPONENT)
public @interface Option {
  /** A one-sentence description, which appears in the JSON Schema. */
  String doc();

  /** The default value, as it is written in YAML. */
  String orElse() default "";
}
