package dev.mortise.connectors.publish;

import dev.mortise.spi.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.SystemUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.AclUtil;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;

/** Keeps staged files private, and copies the permissions of replaced files to new files. */
public final class FileAccess {
  private static final int MODE_BITS = 07777;
  private static final int SET_GROUP_ID = 02000;
  private static final int GROUP_WRITE = 0020;

  private FileAccess() {}

  /**
   * Creates a directory that only its owner can enter, and a group that may write {@code target}.
   * Files in it inherit the group and the default ACL that they would in the target.
   */
  public static void createPrivateDirectory(FileSystem fileSystem, Path directory, Path target)
      throws IOException {
    fileSystem.mkdirs(directory);
    Path template =
        fileSystem.exists(target) && fileSystem.getFileStatus(target).isDirectory()
            ? target
            : directory.getParent();
    Optional<java.nio.file.Path> local = DurableFiles.toLocalPath(directory);
    if (local.isPresent()) {
      java.nio.file.Path localTemplate = DurableFiles.toLocalPath(template).orElseThrow();
      int mode = (Integer) Files.getAttribute(localTemplate, "unix:mode");
      boolean isShared = (mode & SET_GROUP_ID) != 0 && (mode & GROUP_WRITE) != 0;
      if ((mode & SET_GROUP_ID) != 0) {
        copyLocalId("unix:gid", localTemplate, local.get());
      }
      // The directory has inherited the default ACL of its parent.
      if (SystemUtils.IS_OS_LINUX && !template.equals(directory.getParent())) {
        PosixAcl.copy(PosixAcl.DEFAULT, localTemplate, local.get());
      }
      setLocalMode(local.get(), (isShared ? 0770 : 0700) | (mode & SET_GROUP_ID));
    } else if (DurableFiles.renamesAtomically(fileSystem)) {
      copy(fileSystem, template, directory);
      boolean isShared =
          fileSystem
              .getFileStatus(template)
              .getPermission()
              .getGroupAction()
              .implies(FsAction.WRITE);
      fileSystem.setPermission(directory, new FsPermission((short) (isShared ? 0770 : 0700)));
    }
  }

  /** Copies the permissions, the group and the ACL, and the owner where that is allowed. */
  static void copy(FileSystem fileSystem, Path from, Path to) throws IOException {
    Optional<java.nio.file.Path> local = DurableFiles.toLocalPath(from);
    if (local.isPresent()) {
      copyLocal(local.get(), DurableFiles.toLocalPath(to).orElseThrow());
    } else if (DurableFiles.renamesAtomically(fileSystem)) {
      FileStatus old = fileSystem.getFileStatus(from);
      FileStatus created = fileSystem.getFileStatus(to);
      if (!old.getGroup().equals(created.getGroup())) {
        fileSystem.setOwner(to, null, old.getGroup());
      }
      if (old.hasAcl()) {
        List<AclEntry> entries = fileSystem.getAclStatus(from).getEntries();
        fileSystem.setAcl(to, AclUtil.getAclFromPermAndEntries(old.getPermission(), entries));
      } else if (created.hasAcl()) {
        fileSystem.removeAcl(to);
      }
      fileSystem.setPermission(to, old.getPermission());
    }
  }

  private static void copyLocal(java.nio.file.Path from, java.nio.file.Path to) throws IOException {
    copyLocalId("unix:gid", from, to);
    if (SystemUtils.IS_OS_LINUX) {
      PosixAcl.copy(PosixAcl.ACCESS, from, to);
      PosixAcl.copy(PosixAcl.DEFAULT, from, to);
    }
    setLocalMode(to, (Integer) Files.getAttribute(from, "unix:mode") & MODE_BITS);
    if (Files.getAttribute(to, "unix:uid").equals(0)) {
      copyLocalId("unix:uid", from, to);
    }
  }

  private static void copyLocalId(String attribute, java.nio.file.Path from, java.nio.file.Path to)
      throws IOException {
    Object id = Files.getAttribute(from, attribute);
    if (!id.equals(Files.getAttribute(to, attribute))) {
      Files.setAttribute(to, attribute, id);
    }
  }

  private static void setLocalMode(java.nio.file.Path path, int mode) throws IOException {
    if (((Integer) Files.getAttribute(path, "unix:mode") & MODE_BITS) != mode) {
      Files.setAttribute(path, "unix:mode", mode);
    }
  }
}
