package dev.mortise.connectors.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.util.ReflectionUtils;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CompressionTest {
  private final Configuration hadoop = new Configuration();

  private byte[] decompress(Compression compression, byte[] bytes, int length) throws IOException {
    try (InputStream input =
        compression.decompress(new ByteArrayInputStream(bytes, 0, length), hadoop)) {
      return input.readAllBytes();
    }
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "ZIP")
  void rejectsTruncatedFile(Compression compression) throws Exception {
    byte[] content = new byte[600_000];
    new Random(1).nextBytes(content);
    CompressionCodec codec =
        ReflectionUtils.newInstance(
            Class.forName(Compression.toWriterOption(compression.name()))
                .asSubclass(CompressionCodec.class),
            hadoop);
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    try (OutputStream output = codec.createOutputStream(file)) {
      for (int offset = 0; offset < content.length; offset += 1_000) {
        output.write(content, offset, 1_000);
      }
    }
    byte[] bytes = file.toByteArray();

    assertThat(decompress(compression, bytes, bytes.length)).isEqualTo(content);
    for (int length : List.of(20, bytes.length / 2, bytes.length - 20)) {
      assertThatThrownBy(() -> decompress(compression, bytes, length))
          .isInstanceOf(IOException.class);
    }
  }
}
