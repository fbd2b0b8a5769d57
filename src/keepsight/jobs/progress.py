"""A bar with speed and time left, on a terminal only."""

import sys
from typing import Any


class Progress:
    """Counts frames, up to a `total` that may be unknown."""

    def __init__(self, wanted: bool, total: int | None = None) -> None:
        self._bar: Any = None
        if wanted and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(total=total, unit="frame", leave=False, dynamic_ncols=True)

    def step(self) -> None:
        """Count one frame."""
        if self._bar is not None:
            self._bar.update()

    def show(self, done: int, total: int) -> None:
        """The `progress` hook of `render` and `export`."""
        if self._bar is not None:
            self._bar.total = total
            self._bar.update(done - self._bar.n)

    def close(self) -> None:
        """Take the bar off the terminal."""
        if self._bar is not None:
            self._bar.close()
