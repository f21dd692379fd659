package dev.mortise.spi;

import java.io.IOException;

/**
 * A destination that joins the run's atomic commit. The {@link CommitParticipant} methods replace
 * {@link #publish} and {@link #commit}, which are not called.
 */
public interface TransactionalDestination extends Destination, CommitParticipant {
  @Override
  default void publish() {
    throw new UnsupportedOperationException("a TransactionalDestination is published by complete");
  }

  @Override
  default void commit() {
    throw new UnsupportedOperationException("a TransactionalDestination is committed by complete");
  }

  /** Runs after {@link #release} if the run failed before the decision. */
  @Override
  default void abort() throws IOException {}
}
