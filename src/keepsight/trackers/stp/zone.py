"""The search zone: a square grid of cells laid on the frame, with the target on its middle cell."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box
from keepsight.trackers.stp.settings import StpSettings

Pair = NDArray[np.float64]  # x and y, or width and height
Map = NDArray[np.float32]  # (rows, columns)
LONGEST_TARGET = 0.6  # of the zone's side; a longer target is squeezed
SMALLEST_ZONE = 64  # pixels, so that a tiny target may still move


@dataclass(frozen=True, eq=False)
class Zone:
    center: Pair  # pixels
    pitch: Pair  # pixels a cell
    cells: int

    @classmethod
    def around(cls, center: Pair, size: Pair, settings: StpSettings) -> "Zone":
        pitch = np.sqrt(size.prod()) / settings.target_cells
        squeeze = max(1.0, size.max() / pitch / (LONGEST_TARGET * settings.cells))
        pitches = pitch * np.where(size == size.max(), squeeze, 1 / squeeze)
        return cls(center, np.maximum(pitches, SMALLEST_ZONE / settings.cells), settings.cells)

    @property
    def middle(self) -> Pair:
        return np.full(2, float(self.cells // 2))

    def region(self, side: float) -> Box:
        """The part of the frame under the middle `side` cells."""
        return Box.around(self.center, self.pitch * side)

    def in_frame(self, cell: Pair) -> Pair:
        return self.center + (cell - self.middle) * self.pitch


def distances(cells: int, origin: Pair) -> Map:
    """How far each cell of a zone is from `origin`."""
    across, down = (np.arange(cells) - origin[:, None]).astype(np.float32)
    return np.hypot(across, down[:, None])  # type: ignore[no-any-return]


def smoothed(values: Map, spread: Pair, cells: int) -> Map:
    """Gaussian means of a square map around each of a zone's cells. The map may be finer than the cells."""
    across, down = (
        _gaussian_weights(len(values), cells, round(max(side, 0.2), 1)) for side in spread.tolist()
    )
    return down @ values @ across.T


@lru_cache(maxsize=256)
def _gaussian_weights(points: int, cells: int, spread: float) -> Map:
    gaps = (np.linspace(0, cells - 1, points) - np.arange(cells)[:, None]) / spread
    weights = np.exp(-0.5 * gaps**2) * (np.abs(gaps) < 5)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)  # type: ignore[no-any-return]


@lru_cache(maxsize=32)
def resampling(points: int, count: int) -> Map:
    """The (count, points) matrix that resamples a line from end to end, and averages if it shrinks."""
    reach = max(1.0, (points - 1) / (count - 1))
    weights = np.maximum(reach - np.abs(np.linspace(0, points - 1, count)[:, None] - np.arange(points)), 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)  # type: ignore[no-any-return]
