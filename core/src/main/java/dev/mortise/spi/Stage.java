package dev.mortise.spi;

/**
 * A step of a pipeline. Mortise constructs it, passing services to a constructor that is annotated
 * with {@code jakarta.inject.Inject}. One instance may serve several steps, so keep no state in it.
 *
 * @param <O> a record whose components, each annotated with {@link Option}, are the YAML options
 */
public sealed interface Stage<O extends Record> permits Source, Transform, Sink {}
