"""Lets the `got10k` toolkit drive a tracker."""

from typing import Any

import numpy as np
from got10k.trackers import Tracker

import keepsight
from keepsight.evaluation.regions import Floats
from keepsight.trackers import DEFAULT_TRACKER


class Got10kTracker(Tracker):  # type: ignore[misc]
    """`options` are those of `keepsight.create`. The toolkit passes boxes on as it reads them,
    so `origin` is 1 for OTB and UAV123, whose pixels count from 1."""

    def __init__(self, name: str = DEFAULT_TRACKER, *, origin: int = 0, **options: Any) -> None:
        super().__init__(name, is_deterministic=True)
        self._tracker = keepsight.create(name, **options)
        self._shift = np.array([origin, origin, 0.0, 0.0])

    def init(self, image: Any, box: Any) -> None:
        self._tracker.init(image, box - self._shift)

    def update(self, image: Any) -> Floats:
        box: Floats = self._shift + self._tracker.update(image).box
        return box
