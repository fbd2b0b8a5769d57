"""Noting on a CSV track which frame size it was made for, since its fixed columns cannot say.

The note is an extended attribute of the file, so no reader of the CSV sees it. It holds a hash of the first
rows too, because an attribute outlives the contents of a file that is written over.
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from keepsight.formats.text import DECIMALS, Write, number
from keepsight.result import TrackResult
from keepsight.video.tracked import TrackedFrame

ATTRIBUTE = "user.keepsight.frame_size"
KEY_ROWS = 8


def noted_size(path: Path, results: Iterable[TrackResult]) -> tuple[int, int] | None:
    """The width and height that are noted on the file, if the note is for these results."""
    if sys.platform == "linux":
        with suppress(OSError):
            note = os.getxattr(path, ATTRIBUTE).decode(errors="replace")
            if match := re.fullmatch(rf"(\d{{1,5}})x(\d{{1,5}}) {_key(results)}", note):
                return int(match[1]), int(match[2])
    return None


@contextmanager
def noting_size(path: Path | None, size: tuple[int, int]) -> Iterator[Write]:
    """Takes the frames that go to `path`, or to standard output, and notes `size` after the first rows."""
    first: list[TrackResult] = []

    def note() -> None:
        if sys.platform == "linux" and first and all(size):
            with suppress(OSError):  # such as a pipe, or a file system without attributes
                text = "{}x{} {}".format(*size, _key(first))
                os.setxattr(path or sys.stdout.fileno(), ATTRIBUTE, text.encode())

    def see(frame: TrackedFrame) -> None:
        if len(first) < KEY_ROWS:
            first.extend(frame.results)
            if len(first) >= KEY_ROWS:
                note()

    try:
        yield see
    finally:
        if len(first) < KEY_ROWS:
            note()


def _key(results: Iterable[TrackResult]) -> str:
    rows = (
        [str(each.frame), str(each.id), *(number(float(value), DECIMALS) for value in each.box)]
        for each in islice(results, KEY_ROWS)
    )
    return hashlib.sha256("\n".join(map(",".join, rows)).encode()).hexdigest()[:16]
