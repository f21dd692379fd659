package dev.mortise.connectors.publish;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;

/** Copies Linux's access control lists, for which neither Java nor Hadoop has an API. */
final class PosixAcl {
  private static final int MAX_ATTRIBUTE_BYTES = 1 << 16;
  private static final MethodHandle GET =
      link("getxattr", FunctionDescriptor.of(JAVA_LONG, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG));
  private static final MethodHandle SET =
      link(
          "setxattr",
          FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG, JAVA_INT));
  private static final MethodHandle REMOVE =
      link("removexattr", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS));

  static final String ACCESS = "system.posix_acl_access";
  static final String DEFAULT = "system.posix_acl_default";

  private PosixAcl() {}

  private static MethodHandle link(String name, FunctionDescriptor signature) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), signature);
  }

  /** Copies the ACL of {@code from}, or removes that of {@code to} if there is none. Linux only. */
  static void copy(String attribute, Path from, Path to) throws IOException {
    int status = 0;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocateFrom(attribute);
      MemorySegment destination = arena.allocateFrom(to.toString());
      MemorySegment value = arena.allocate(MAX_ATTRIBUTE_BYTES);
      long length =
          (long)
              GET.invokeExact(arena.allocateFrom(from.toString()), name, value, value.byteSize());
      if (length > 0) {
        status = (int) SET.invokeExact(destination, name, value, length, 0);
      } else {
        // The status is ignored: the call fails if there is no ACL, or the file system has no ACL
        // support.
        int _ = (int) REMOVE.invokeExact(destination, name);
      }
    } catch (Throwable e) {
      throw new IOException("cannot copy the ACL of " + from, e);
    }
    if (status != 0) {
      throw new IOException("cannot copy the ACL of " + from + " to " + to);
    }
  }
}
