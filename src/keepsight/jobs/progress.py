"""A bar with speed and time left, on a terminal only."""

import sys
from typing import Any

from keepsight.tracking.sweep import Schedule


class Progress:
    """A step is one frame in one direction."""

    def __init__(self, schedule: Schedule, wanted: bool) -> None:
        self._bar: Any = None
        if wanted and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(total=schedule.steps, unit="frame", leave=False, dynamic_ncols=True)

    def step(self) -> None:
        """Count one step."""
        if self._bar is not None:
            self._bar.update()

    def close(self) -> None:
        """Take the bar off the terminal."""
        if self._bar is not None:
            self._bar.close()
