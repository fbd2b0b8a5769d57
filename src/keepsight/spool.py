"""Results that must wait, kept on disk so that memory does not grow with a video's length."""

import os
import pickle
import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")
IN_MEMORY = 2**20  # bytes, after which a nameless temporary file takes over


class Spool(Generic[T]):
    """Lists of items, by key."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115 (closed by `close`)
        self._places: defaultdict[Hashable, array[int]] = defaultdict(lambda: array("q"))
        self._taken = Counter[Hashable]()  # from the front

    def append(self, key: Hashable, item: T) -> None:
        """Add an item, which must pickle."""
        place = self._file.seek(0, os.SEEK_END)
        pickle.dump(item, self._file)
        self._places[key].append(place)  # last, so that an interrupted item is never read

    def pop(self, key: Hashable) -> T:
        """Take the item that was appended last."""
        return self._load(self._places[key].pop())

    def pop_first(self, key: Hashable) -> T:
        """Take the item that has waited longest."""
        self._taken[key] += 1
        return self._load(self._places[key][self._taken[key] - 1])

    def count(self, key: Hashable) -> int:
        """How many items are left."""
        return len(self._places[key]) - self._taken[key]

    def items(self, key: Hashable) -> Iterator[T]:
        """Those that are left, oldest first."""
        return map(self._load, self._places[key][self._taken[key] :])

    def close(self) -> None:
        """Discard all items."""
        self._file.close()

    def _load(self, place: int) -> T:
        self._file.seek(place)
        item: T = pickle.load(self._file)
        return item
