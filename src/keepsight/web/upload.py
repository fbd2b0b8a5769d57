"""A file that the browser sends in pieces, so that no single request need be large."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from keepsight.formats.inputs import TRACK_SUFFIXES
from keepsight.web.errors import logged_warnings

LARGEST_FILE = 256 * 2**20  # bytes

T = TypeVar("T")


class Upload:
    """Holds one file at a time in `folder`. Of the name that the browser gives, only the suffix is used."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name: str | None = None
        self._size = 0
        self._lock = threading.Lock()

    def add(self, name: str, offset: int, piece: bytes) -> None:
        """Store the next piece. An `offset` of 0 starts a new file. A ValueError refuses it."""
        path = self._path(name)
        with self._lock:
            if offset == 0:
                self._discard()
                self._name = name
            self._check(name, offset)
            if offset + len(piece) > LARGEST_FILE:
                self._discard()
                raise ValueError(f"{name} is over the limit of {LARGEST_FILE // 2**20} MB")
            with path.open("ab") as file:
                self._size += file.write(piece)

    def take(self, name: str, size: int, read: Callable[[Path], T]) -> tuple[T, list[str]]:
        """What `read` makes of the whole file, and its warnings. The file is then deleted."""
        path = self._path(name)
        with self._lock:
            self._check(name, size)
            try:
                with logged_warnings() as warnings:
                    return read(path), [text.replace(str(path), name) for text in warnings]
            except ValueError as error:
                raise ValueError(str(error).replace(str(path), name)) from None
            finally:
                self._discard()

    def _path(self, name: str) -> Path:
        suffix = next((suffix for suffix in TRACK_SUFFIXES if name.lower().endswith(suffix)), None)
        if suffix is None:
            raise ValueError(
                f"{name:.80} cannot be imported; expected a file that ends with {', '.join(TRACK_SUFFIXES)}"
            )
        return self._folder / f"upload{suffix}"

    def _check(self, name: str, size: int) -> None:
        if (name, size) != (self._name, self._size):
            raise ValueError(f"{name:.80} did not arrive whole. Import it again")

    def _discard(self) -> None:
        if self._name is not None:
            self._path(self._name).unlink(missing_ok=True)
        self._name, self._size = None, 0
