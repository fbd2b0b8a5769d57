"""The standard streams, however the command was started: redirected, closed, or with a narrow encoding."""

import errno
import io
import os
import sys
from typing import Any


class _Closed(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, _: Any) -> int:
        raise OSError(errno.EBADF, "It is closed", "standard output")


def prepare_streams() -> None:
    """Make redirected output UTF-8, like keepsight's files, and stand in for closed streams."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:  # or a file that is opened later would get it
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    if sys.stderr is None:  # `print` would send messages to standard output, among the results
        sys.stderr = os.fdopen(2, "w", errors="backslashreplace", closefd=False)
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(_Closed(), write_through=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def settle_streams() -> None:
    """Drop what cannot be written, which Python would try again at exit, with a traceback."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
