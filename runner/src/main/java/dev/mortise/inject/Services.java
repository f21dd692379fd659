package dev.mortise.inject;

import com.google.inject.Guice;
import com.google.inject.Injector;
import dev.mortise.spi.MortiseException;
import dev.mortise.spi.RunListener;
import java.time.Clock;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** The services of one command. Each is constructed when it is first requested. */
public final class Services {
  private final Injector injector;

  /** {@code now} is the time that every stage and query of the command sees. */
  public Services(Instant now, List<RunListener> builtInListeners) {
    this.injector = Guice.createInjector(new RunModule(now, builtInListeners));
  }

  /** Creates the services at the current time, truncated to Spark's precision. */
  public static Services create(RunListener... builtInListeners) {
    return new Services(Instant.now().truncatedTo(ChronoUnit.MICROS), List.of(builtInListeners));
  }

  public <T> T get(Class<T> type) {
    try {
      return injector.getInstance(type);
    } catch (com.google.inject.ProvisionException e) {
      throw e.getCause() instanceof MortiseException failure ? failure : e;
    }
  }

  public Instant getStartTime() {
    return get(Clock.class).instant();
  }
}
