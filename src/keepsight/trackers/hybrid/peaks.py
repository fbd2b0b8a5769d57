"""From the network's maps to a window's best places, in array code that runs on either engine's device."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from keepsight.features.engines import Array, Table, library_of
from keepsight.trackers.hybrid.window import CELL_CENTERS, CELLS, CROP, TARGET, middle

PEAKS = 3  # of a window in which there is room for more than one object
PEAK_RADIUS = 2  # cells that belong to one peak, on each side of it
_FROM_CENTER = ((CELL_CENTERS - CROP / 2) / TARGET) ** 2
_SQUARED_DISTANCE = _FROM_CENTER + _FROM_CENTER[:, None]  # target sides
_ROWS, _COLUMNS = np.divmod(np.arange(CELLS**2), CELLS)
_APART = np.maximum(abs(_ROWS - _ROWS[:, None]), abs(_COLUMNS - _COLUMNS[:, None]))  # (256, 256) cells
_ADJACENT, _BEYOND = Table(_APART <= 1), Table(_APART > PEAK_RADIUS)


@lru_cache(maxsize=64)
def distance_weights(penalty: float, scored: int) -> NDArray[np.float32]:
    """(1, 256): each cell's weight, which falls with its distance from the middle; 0 if it is not scored."""
    weights, cells = np.zeros((CELLS, CELLS), np.float32), middle(scored)
    weights[cells, cells] = np.exp(np.maximum(-penalty * _SQUARED_DISTANCE[cells, cells], -40))
    return weights.reshape(1, -1)


def blend(maps: Array, filter_share: Array) -> Array:
    """The scores: the parts' votes in channel 0 of `maps`, and the filter's response in channel 1."""
    return maps[:, 0] + filter_share * (maps[:, 1] - maps[:, 0])


def pick_peaks(maps: Array, filter_share: Array, weights: Array, count: int) -> Array:
    """The places where score times weight is highest.

    Args:
        maps: (N, 6 or more, 16, 16), as `Search` gives them.
        filter_share: (N, 1).
        weights: (N, 256), above 0 for the cells that are scored.
        count: How many peaks to pick.

    Returns:
        (N, count, 5), best first: the box as cx, cy, w, h in window units, and the score.
    """
    xp, maps = library_of(maps), maps.reshape(len(maps), -1, CELLS**2)
    scores = (blend(maps, filter_share) + 1e-3) * (weights > 0)
    ranks, peaks = scores * weights, []
    for index in range(count):
        cell = ranks.argmax(1)
        near = scores * _ADJACENT.beside(maps)[cell]
        shares = (near * near)[..., None]
        box = (maps[:, 2:6] @ shares)[..., 0] / shares.sum(1)
        peaks += [box, xp.amax(near, 1)[:, None] - 1e-3]
        if index + 1 < count:
            ranks = ranks * _BEYOND.beside(maps)[cell]
    return xp.concatenate(peaks, 1).reshape(len(maps), count, 5)
