"""Estimating the target's shift, width and height from where its parts were found."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.trackers.stp.classifiers import Cells
from keepsight.trackers.stp.zone import Pair

RIDGE = (2.0, 2.0, 0.3)  # regularises the fit's two linear terms, and its shift, towards no change
RESIDUAL_SCALE = 0.5  # cells; a part with this residual has half its weight
Floats = NDArray[np.floating]


class PartMatches(NamedTuple):
    """Where n parts were expected and found, as x and y in cells from the target's centre."""

    expected: Floats  # (n, 2), had the box kept its size
    found: Floats  # (n, 2)
    weights: Floats  # (n,)


def fit_affine(matches: PartMatches) -> tuple[Pair, Pair]:
    """Fit an affine map to the parts' displacements, by reweighted ridge regression.

    The map is affine so that a rotation is not read as shrinking.

    Returns:
        The shift (x, y) in cells, and the factors on the width and the height.
    """
    expected, found, weights = matches
    terms = np.column_stack([expected, np.ones(len(expected))])
    prior, displacements = np.diag(RIDGE), found - expected
    robust_weights = weights
    for _ in range(2):
        weighted = terms.T * robust_weights
        fit = np.linalg.solve(weighted @ terms + prior, weighted @ displacements)
        robust_weights = weights / (1 + np.square(displacements - terms @ fit).sum(1) / RESIDUAL_SCALE**2)
    return fit[2], np.hypot(*(np.eye(2) + fit[:2]).T)


def nearby_peaks(maps: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """`refined_peaks` at each map's highest cell within one cell of its (n, 2) `expected` position."""
    cells = np.clip(np.rint(expected).astype(np.intp), 1, maps.shape[1] - 2)
    around = cells[:, None] + np.indices((3, 3)).reshape(2, -1).T - 1
    each = np.arange(len(maps))
    return refined_peaks(maps, around[each, maps[each[:, None], around[..., 1], around[..., 0]].argmax(1)])


def refined_peaks(maps: Floats, cells: Cells) -> tuple[Floats, Floats]:
    """`parabolic_peak` for each of (n, side, side) `maps`, at its own one of (n, 2) `cells`.

    Returns:
        The (n, 2) positions as x and y in cells, and the n scores at `cells`.
    """
    each, (x, y) = np.arange(len(maps)), np.clip(cells, 1, maps.shape[1] - 2).T
    before, after = (np.column_stack([maps[each, y, x + step], maps[each, y + step, x]]) for step in (-1, 1))
    heights = maps[each, y, x]
    curvature = np.maximum(2 * heights[:, None] - before - after, 1e-6)
    return np.column_stack([x, y]) + np.clip((after - before) / (2 * curvature), -0.5, 0.5), heights
