package com.example.recent;

import dev.mortise.spi.Plugin;
import dev.mortise.spi.Stage;
import java.util.List;

/** Registered in META-INF/services, for {@link java.util.ServiceLoader}. */
public final class RecentPlugin implements Plugin {
  @Override
  public List<Class<? extends Stage<?>>> stages() {
    return List.of(Recent.class, MaskEmail.class);
  }
}
