"""One writer at a time for each output, across threads and processes."""

import errno
import hashlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

CLAIM_SUFFIX = ".keepsight-draft"
_NO_LOCKS = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP  # some network file systems


@contextmanager
def claim(target: Path, home: Path, wait: float = 0.0) -> Iterator[Path]:
    """Hold the right to write `target`, and give an empty private folder under `home` for its draft.

    The claim is a lock that the system drops when its process dies, so a killed run blocks nothing, and the
    next run deletes its draft. Missing folders are made, and are removed again if they end up empty.

    Raises:
        ValueError: Another writer still holds the claim after `wait` seconds.
    """
    name = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    shared = home / f".{name}{CLAIM_SUFFIX}"
    missing = list(takewhile(lambda folder: not folder.exists(), shared.parents))
    lock, deadline = shared / "lock", time.monotonic() + wait
    while (held := _lock(lock)) is None:
        if time.monotonic() >= deadline:
            raise ValueError(f"another run is writing {target}; wait for it, or choose another name")
        time.sleep(0.005)
    descriptor, exclusive = held
    try:
        for stale in shared.glob("draft*") if exclusive else ():
            shutil.rmtree(stale, ignore_errors=True)
        private = Path(tempfile.mkdtemp(prefix="draft", dir=shared))
        try:
            yield private
        finally:
            shutil.rmtree(private, ignore_errors=True)
    finally:
        _unlock(lock, descriptor)
        with suppress(OSError):
            for folder in shared, *missing:
                folder.rmdir()


def _lock(path: Path) -> tuple[int, bool] | None:
    """The open lock file and whether the file system could lock it, or None if another writer has it."""
    for attempts_left in reversed(range(100)):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return _open_locked(path)
        except (FileNotFoundError, FileExistsError):  # the last holder has just removed it, or its folder
            if not attempts_left:
                raise
        except BlockingIOError:
            break
    return None


if sys.platform == "win32":

    def _open_locked(path: Path) -> tuple[int, bool]:
        try:  # Windows deletes this file when it is closed, also by the death of its process
            return os.open(path, os.O_CREAT | os.O_EXCL | os.O_RDWR | os.O_TEMPORARY), True
        except (FileExistsError, PermissionError):
            raise BlockingIOError from None

    def _unlock(path: Path, descriptor: int) -> None:
        os.close(descriptor)

else:
    import fcntl

    def _open_locked(path: Path) -> tuple[int, bool]:
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(descriptor), path.stat()):
                raise FileNotFoundError
        except OSError as error:
            if error.errno in _NO_LOCKS:
                return descriptor, False
            os.close(descriptor)
            raise
        return descriptor, True

    def _unlock(path: Path, descriptor: int) -> None:
        with suppress(OSError):
            path.unlink()  # while it is locked, so that nobody locks a file that has lost its name
        os.close(descriptor)
