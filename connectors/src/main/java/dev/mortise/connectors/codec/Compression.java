package dev.mortise.connectors.codec;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.compress.CompressionCodec;

/** The compression of a text file, which its extension determines. */
public enum Compression {
  GZIP(org.apache.hadoop.io.compress.GzipCodec.class, "gz", "gzip"),
  BZIP2(org.apache.hadoop.io.compress.BZip2Codec.class, "bz2"),
  DEFLATE(org.apache.hadoop.io.compress.DeflateCodec.class, "deflate"),
  LZ4(org.apache.hadoop.io.compress.Lz4Codec.class, "lz4"),
  SNAPPY(org.apache.hadoop.io.compress.SnappyCodec.class, "snappy"),
  ZSTD(StreamCodec.Zstd.class, "zst", "zstd"),
  XZ(StreamCodec.Xz.class, "xz"),
  ZIP(StreamCodec.Zip.class, "zip");

  private final Class<? extends CompressionCodec> codecClass;

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  private final List<String> extensions;

  Compression(Class<? extends CompressionCodec> codecClass, String... extensions) {
    this.codecClass = codecClass;
    this.extensions = List.of(extensions);
  }

  public static Optional<Compression> findByExtension(String path) {
    String extension =
        org.apache.commons.io.FilenameUtils.getExtension(path).toLowerCase(Locale.ROOT);
    return Stream.of(values())
        .filter(compression -> compression.extensions.contains(extension))
        .findFirst();
  }

  /** Returns the value of the option {@code compression} of Spark's text writers. */
  public static String toWriterOption(String name) {
    return Stream.of(values())
        .filter(compression -> compression.name().equalsIgnoreCase(name))
        .map(compression -> compression.codecClass.getName())
        .findFirst()
        .orElse(name);
  }

  public boolean isReadBySpark() {
    return this != XZ && this != ZIP;
  }

  /** An archive is read through {@link ZipArchive} instead. */
  public InputStream decompress(InputStream compressed, Configuration hadoop) throws IOException {
    return switch (this) {
      case ZSTD -> new com.github.luben.zstd.ZstdInputStream(compressed);
      case XZ -> new org.tukaani.xz.XZInputStream(new java.io.BufferedInputStream(compressed));
      // Hadoop's bzip2 stream skips whatever is not a block.
      case BZIP2 ->
          new BZip2CompressorInputStream(new java.io.BufferedInputStream(compressed), true);
      case LZ4, SNAPPY -> openWithCodec(new BlockInput(compressed), hadoop);
      default -> openWithCodec(compressed, hadoop);
    };
  }

  private InputStream openWithCodec(InputStream compressed, Configuration hadoop)
      throws IOException {
    return org.apache.hadoop.util.ReflectionUtils.newInstance(codecClass, hadoop)
        .createInputStream(compressed);
  }

  /**
   * Hadoop's block streams take an EOFException for the end of the data. They read arrays only
   * inside a block, where the end of the file is an error.
   */
  private static final class BlockInput extends java.io.FilterInputStream {
    BlockInput(InputStream compressed) {
      super(compressed);
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      int byteCount = in.read(buffer, offset, length);
      if (byteCount < 0) {
        throw new IOException("the file is truncated inside a compressed block");
      }
      return byteCount;
    }
  }
}
