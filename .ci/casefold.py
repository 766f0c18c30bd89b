"""A FUSE file system that keeps each name's spelling, and finds it in any case or Unicode form, as APFS does.

Usage: casefold.py STORE MOUNT_POINT, where STORE is an empty folder for the real files.

To the kernel each spelling is a file of its own, so a `flock` excludes only those who spell the path the same way.
"""

import errno
import os
import sys
import time
import unicodedata

from fusepy import FUSE, FuseOSError, Operations

# libfuse gives a file that is deleted while open such a name, until it is closed.
DELETED_PREFIX = ".fuse_hidden"
# What utimensat takes in place of a time.
UTIME_NOW = (1 << 30) - 1
UTIME_OMIT = (1 << 30) - 2


def fold(name: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def exists(path: str) -> bool:
    return os.access(path, os.F_OK, follow_symlinks=False)


def respell(path: str) -> str:
    """The path as it is stored. A last name that does not exist keeps its spelling."""
    if exists(path):
        return path
    folder, _, name = path.rpartition("/")
    folder, folded = respell(folder), fold(name)
    stored = next((entry for entry in os.listdir(folder) if fold(entry) == folded), name)
    return f"{folder}/{stored}"


class CaseFolding(Operations):
    use_ns = True
    flag_nullpath_ok = 1
    flag_utime_omit_ok = 1
    # Left to the kernel, which saves a round trip for each.
    access = flush = fsync = fsyncdir = getxattr = listxattr = setxattr = removexattr = ioctl = None
    opendir = releasedir = None

    def __init__(self, store: str) -> None:
        self.files = f"{store}/files"
        self.deleted = f"{store}/deleted"
        os.mkdir(self.files)
        os.mkdir(self.deleted)

    def real(self, path: str) -> str:
        name = path.rpartition("/")[2]
        # Kept apart, since git would list it and its folder could not be removed.
        if name.startswith(DELETED_PREFIX):
            return f"{self.deleted}/{name}"
        return respell(self.files + path)

    def getattr(self, path: str, handle: int | None = None) -> dict[str, int]:
        found = os.fstat(handle) if handle else os.lstat(self.real(path))
        return {
            "st_ino": found.st_ino,
            "st_mode": found.st_mode,
            "st_nlink": found.st_nlink,
            "st_uid": found.st_uid,
            "st_gid": found.st_gid,
            "st_size": found.st_size,
            "st_blocks": found.st_blocks,
            "st_atime": found.st_atime_ns,
            "st_mtime": found.st_mtime_ns,
            "st_ctime": found.st_ctime_ns,
        }

    def statfs(self, path: str) -> dict[str, int]:
        found = os.statvfs(self.files)
        return {key: getattr(found, key) for key in dir(found) if key.startswith("f_")}

    def readdir(self, path: str, handle: int) -> list[tuple[str, dict[str, int], int]]:
        folder = self.real(path)
        entries = [(name, os.lstat(f"{folder}/{name}")) for name in [".", "..", *os.listdir(folder)]]
        return [(name, {"st_ino": found.st_ino, "st_mode": found.st_mode}, 0) for name, found in entries]

    def mkdir(self, path: str, mode: int) -> None:
        os.mkdir(self.real(path), mode)

    def rmdir(self, path: str) -> None:
        os.rmdir(self.real(path))

    def mknod(self, path: str, mode: int, device: int) -> None:
        os.mknod(self.real(path), mode, device)

    def unlink(self, path: str) -> None:
        os.unlink(self.real(path))

    def symlink(self, path: str, target: str) -> None:
        os.symlink(target, self.real(path))

    def readlink(self, path: str) -> str:
        return os.readlink(self.real(path))

    def link(self, path: str, original: str) -> None:
        os.link(self.real(original), self.real(path), follow_symlinks=False)

    def rename(self, old: str, new: str) -> None:
        source, destination = self.real(old), self.real(new)
        if source == destination:
            destination = os.path.join(os.path.dirname(source), os.path.basename(new))
        os.rename(source, destination)

    def chmod(self, path: str, mode: int) -> None:
        os.chmod(self.real(path), mode)

    def chown(self, path: str, user: int, group: int) -> None:
        os.lchown(self.real(path), user, group)

    def utimens(self, path: str, times: tuple[int, int]) -> None:
        real = self.real(path)
        found, now = os.lstat(real), time.time_ns()
        accessed, modified = (
            {UTIME_NOW: now, UTIME_OMIT: old}.get(new, new)
            for new, old in zip(times, (found.st_atime_ns, found.st_mtime_ns))
        )
        os.utime(real, ns=(accessed, modified), follow_symlinks=False)

    def truncate(self, path: str, length: int, handle: int | None = None) -> None:
        os.truncate(handle or self.real(path), length)

    def create(self, path: str, mode: int) -> int:
        return os.open(self.real(path), os.O_RDWR | os.O_CREAT, mode)

    def open(self, path: str, flags: int) -> int:
        try:
            return os.open(self.real(path), flags & os.O_ACCMODE)
        except FileNotFoundError:
            # It was removed under another spelling. This has the kernel look again, and create it if asked to.
            raise FuseOSError(errno.ESTALE) from None

    def read(self, path: str | None, size: int, offset: int, handle: int) -> bytes:
        return os.pread(handle, size, offset)

    def write(self, path: str | None, data: bytes, offset: int, handle: int) -> int:
        return os.pwrite(handle, data, offset)

    def release(self, path: str | None, handle: int) -> None:
        os.close(handle)


if __name__ == "__main__":
    store, mount_point = sys.argv[1:]
    # The kernel has applied the caller's mask already.
    os.umask(0)
    # One thread makes each operation atomic. Cached attributes would miss a change made under another spelling.
    FUSE(
        CaseFolding(os.path.abspath(store)),
        mount_point,
        foreground=True,
        nothreads=True,
        use_ino=True,
        big_writes=True,
        attr_timeout=0,
    )
