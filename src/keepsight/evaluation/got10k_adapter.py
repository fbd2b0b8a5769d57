"""Lets the `got10k` toolkit drive a tracker."""

from typing import Any

import numpy as np
from got10k.trackers import Tracker

import keepsight
from keepsight.evaluation.regions import Floats
from keepsight.trackers import DEFAULT_TRACKER


class Got10kTracker(Tracker):  # type: ignore[misc]
    """One of keepsight's trackers, for that toolkit's experiments.

    Args:
        name: As in `keepsight.create`.
        origin: Where the data set's pixels count from, since the toolkit passes boxes on as it reads them.
            It is 1 for OTB and UAV123.
        **options: Those of `keepsight.create`.
    """

    def __init__(self, name: str = DEFAULT_TRACKER, *, origin: int = 0, **options: Any) -> None:
        super().__init__(name, is_deterministic=True)
        self._tracker = keepsight.create(name, **options)
        self._shift = np.array([origin, origin, 0.0, 0.0])

    def init(self, image: Any, box: Any) -> None:
        """Start on the target in `box`: x, y, width and height in the data set's pixels."""
        self._tracker.init(image, box - self._shift)

    def update(self, image: Any) -> Floats:
        """The target's box in the next image, in the same form."""
        box: Floats = self._shift + self._tracker.update(image).box
        return box
