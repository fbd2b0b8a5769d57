"""Reading a change of place, width and height from where the parts were found."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.trackers.stp.classifiers import Cells
from keepsight.trackers.stp.zone import Pair

STIFFNESS = (2.0, 2.0, 0.3)  # the pull towards no change: on the fit's two linear terms, and on its shift
TOLERANCE = 0.5  # cells; a part that misses the fit by this much counts half
Floats = NDArray[np.floating]


class Sightings(NamedTuple):
    """Parts' positions, in cells from the target's centre."""

    expected: Floats  # (n, 2), had the box kept its size
    found: Floats  # (n, 2)
    weights: Floats  # (n,)


def stretch(sightings: Sightings) -> tuple[Pair, Pair]:
    """The shift and the factors on width and height, by a robust fit: affine, so a turn is no shrinking."""
    expected, found, weights = sightings
    terms = np.column_stack([expected, np.ones(len(expected))])
    prior, moves = np.diag(STIFFNESS), found - expected
    trusted = weights
    for _ in range(2):
        weighted = terms.T * trusted
        fit = np.linalg.solve(weighted @ terms + prior, weighted @ moves)
        trusted = weights / (1 + np.square(moves - terms @ fit).sum(1) / TOLERANCE**2)
    return fit[2], np.hypot(*(np.eye(2) + fit[:2]).T)


def nearby_peaks(maps: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """`refined_peaks` at each map's highest cell within one cell of its (n, 2) `expected` position."""
    cells = np.clip(np.rint(expected).astype(np.intp), 1, maps.shape[1] - 2)
    around = cells[:, None] + np.indices((3, 3)).reshape(2, -1).T - 1
    each = np.arange(len(maps))
    return refined_peaks(maps, around[each, maps[each[:, None], around[..., 1], around[..., 0]].argmax(1)])


def refined_peaks(maps: Floats, cells: Cells) -> tuple[Floats, Floats]:
    """`parabolic_peak` for each of (n, side, side) maps at its own cell: (n, 2) positions, and n heights."""
    each, (x, y) = np.arange(len(maps)), np.clip(cells, 1, maps.shape[1] - 2).T
    before, after = (np.column_stack([maps[each, y, x + step], maps[each, y + step, x]]) for step in (-1, 1))
    heights = maps[each, y, x]
    curvature = np.maximum(2 * heights[:, None] - before - after, 1e-6)
    return np.column_stack([x, y]) + np.clip((after - before) / (2 * curvature), -0.5, 0.5), heights
