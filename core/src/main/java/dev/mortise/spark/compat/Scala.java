package dev.mortise.spark.compat;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Conversions between Java's collections and Scala's. */
public final class Scala {
  private Scala() {}

  public static <T> Seq<T> seq(Collection<? extends T> items) {
    return CollectionConverters.asScala(new ArrayList<T>(items)).toList();
  }

  public static <T> List<T> list(scala.collection.Seq<T> items) {
    return new ArrayList<>(CollectionConverters.asJava(items));
  }

  public static <T> Optional<T> toOptional(Option<T> option) {
    return scala.jdk.javaapi.OptionConverters.toJava(option);
  }

  static <T> Option<T> option(Optional<T> optional) {
    return scala.jdk.javaapi.OptionConverters.toScala(optional);
  }
}
