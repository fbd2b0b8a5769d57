"""Masks by frame, kept on disk so that memory does not grow with a video's length."""

import pickle
import sqlite3
import threading
import weakref
from collections import deque
from itertools import count
from typing import Any

from keepsight.mask import Mask


class MaskStore:
    """A nameless temporary database, which reuses the room of tables that nothing holds. For any thread."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE masks (owner, frame, mask, PRIMARY KEY (owner, frame))"
        )
        self._lock = threading.Lock()
        self._numbers = count()
        self._dropped: deque[int] = deque()  # a finalizer can run at any time, so it must not take the lock

    def table(self) -> "MaskTable":
        """A new, empty table."""
        table = MaskTable(self, number := next(self._numbers))
        weakref.finalize(table, self._dropped.append, number)
        return table

    def run(self, statement: str, *values: object) -> list[Any]:
        """The rows of one SQL statement. Raises an OSError if the disk fails."""
        with self._lock:
            try:
                while self._dropped:
                    self._database.execute("DELETE FROM masks WHERE owner = ?", [self._dropped.pop()])
                return self._database.execute(statement, values).fetchall()
            except sqlite3.OperationalError as error:
                raise OSError(f"the outlines cannot be kept in the temporary folder: {error}") from None

    def close(self) -> None:
        """Discard all masks."""
        with self._lock:
            self._database.close()


class MaskTable:
    """At most one mask for each frame. `MaskStore.table` makes it."""

    def __init__(self, store: MaskStore, number: int) -> None:
        self._store, self._number = store, number

    def put(self, frame: int, mask: Mask | None) -> None:
        """Keep the frame's mask, if it has one."""
        if mask:
            self._store.run("REPLACE INTO masks VALUES (?, ?, ?)", self._number, frame, pickle.dumps(mask))

    def get(self, frame: int) -> Mask | None:
        """The mask that was put there, if any."""
        rows = self._store.run("SELECT mask FROM masks WHERE owner = ? AND frame = ?", self._number, frame)
        return pickle.loads(rows[0][0]) if rows else None

    def copy_from(self, other: "MaskTable", frames: range) -> None:
        """Take over its masks on `frames`, which may run either way."""
        self._store.run(
            "REPLACE INTO masks SELECT ?, frame, mask FROM masks WHERE owner = ? AND frame BETWEEN ? AND ?",
            self._number,
            other._number,
            *sorted([frames[0], frames[-1]]),
        )
