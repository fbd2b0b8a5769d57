"""The search zone: a square grid of cells laid on the frame, with the target on its middle cell."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box
from keepsight.trackers.stp.settings import StpSettings

Pair = NDArray[np.float64]  # x and y, or width and height
Map = NDArray[np.float32]  # (rows, columns)
MAX_TARGET_SHARE = 0.6  # of the zone's side; a longer target is squeezed
MIN_ZONE_SIDE = 64  # pixels, so that a tiny target may still move


@dataclass(frozen=True, eq=False)
class SearchZone:
    """The part of the frame that is searched, as `cells` x `cells` cells."""

    center: Pair  # pixels
    cell_size: Pair  # pixels a cell
    cells: int

    @classmethod
    def around(cls, center: Pair, size: Pair, cell_aspect: float, settings: StpSettings) -> "SearchZone":
        """The zone for a target at `center` with the width and height `size`, all in pixels.

        `cell_aspect` is a cell's width over its height, before a very long target is squeezed.
        """
        stretch = cell_aspect ** np.array([0.5, -0.5])
        size = size / stretch
        cell_size = np.sqrt(size.prod()) / settings.target_cells
        squeeze = max(1.0, size.max() / cell_size / (MAX_TARGET_SHARE * settings.cells))
        cell_sizes = cell_size * stretch * np.where(size == size.max(), squeeze, 1 / squeeze)
        return cls(center, np.maximum(cell_sizes, MIN_ZONE_SIDE / settings.cells), settings.cells)

    @property
    def middle(self) -> Pair:
        """The column and row of the middle cell."""
        return np.full(2, float(self.cells // 2))

    def region(self, side: float) -> Box:
        """The part of the frame under the middle `side` cells."""
        return Box.around(self.center, self.cell_size * side)

    def in_frame(self, cell: Pair) -> Pair:
        """The position in pixels of `cell`, a column and row that may have fractions."""
        return self.center + (cell - self.middle) * self.cell_size


def distances(cells: int, origin: Pair) -> Map:
    """(cells, cells): each cell's distance from `origin`, a column and row."""
    across, down = (np.arange(cells) - origin[:, None]).astype(np.float32)
    return np.hypot(across, down[:, None])  # type: ignore[no-any-return]


def smoothed(values: Map, sigma: Pair, cells: int) -> Map:
    """Blur a square map with a Gaussian, and sample it on a zone's cells.

    Args:
        values: A map that spans the zone. It may be finer than the cells.
        sigma: The Gaussian's standard deviations across and down, in cells.
        cells: The side of the result.
    """
    across, down = (
        _gaussian_weights(len(values), cells, round(max(side, 0.2), 1)) for side in sigma.tolist()
    )
    return down @ values @ across.T


@lru_cache(maxsize=256)
def _gaussian_weights(points: int, cells: int, sigma: float) -> Map:
    gaps = (np.linspace(0, cells - 1, points) - np.arange(cells)[:, None]) / sigma
    weights = np.exp(-0.5 * gaps**2) * (np.abs(gaps) < 5)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)  # type: ignore[no-any-return]


@lru_cache(maxsize=32)
def resampling(points: int, count: int) -> Map:
    """The (count, points) matrix that resamples a line from end to end, and averages if it shrinks."""
    radius = max(1.0, (points - 1) / (count - 1))
    weights = np.maximum(radius - np.abs(np.linspace(0, points - 1, count)[:, None] - np.arange(points)), 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)  # type: ignore[no-any-return]
