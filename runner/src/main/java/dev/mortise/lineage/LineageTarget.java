package dev.mortise.lineage;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.mortise.spi.MortiseException;
import io.openlineage.client.OpenLineage;
import io.openlineage.client.OpenLineageClientUtils;
import io.openlineage.client.transports.ApiKeyTokenProvider;
import io.openlineage.client.transports.HttpConfig;
import io.openlineage.client.transports.HttpTransport;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.util.Optional;

/** The destination of events: an HTTP endpoint, or a JSON Lines file on the driver. */
public record LineageTarget(String location) {
  private static final int TIMEOUT_MILLIS = 10_000;

  public LineageTarget {
    if (location.matches("(?!https?://)[a-zA-Z][a-zA-Z0-9+.-]+:/.*")) {
      throw MortiseException.invalid("--lineage takes an http or https URL, or a local file path");
    }
  }

  public void send(OpenLineage.RunEvent event) throws IOException {
    if (!location.matches("https?://.*")) {
      // OpenLineage's file transport logs a failure instead of throwing it.
      org.apache.commons.io.FileUtils.write(
          new File(location), OpenLineageClientUtils.toJson(event) + "\n", UTF_8, true);
      return;
    }
    HttpConfig config = new HttpConfig();
    config.setUrl(URI.create(location));
    config.setTimeoutInMillis(TIMEOUT_MILLIS);
    Optional.ofNullable(System.getenv("OPENLINEAGE_API_KEY"))
        .ifPresent(key -> {
          ApiKeyTokenProvider token = new ApiKeyTokenProvider();
          token.setApiKey(key);
          config.setAuth(token);
        });
    try (HttpTransport transport = new HttpTransport(config)) {
      transport.emit(event);
    }
  }
}
