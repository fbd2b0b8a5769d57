"""A mask's rotated box. `runs` is (3, runs): rows, starts and stops in reading order. Angles are degrees."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import RotatedBox

Angles = TypeVar("Angles", float, NDArray[np.float64])
MOST_ROWS = 96  # that choose the next angle; the box is then measured on all of them
COARSE_TURNS = np.linspace(-45, 45, 31)
FINE_TURNS = np.linspace(-2, 2, 41)
ROUND_MARGIN = 0.04  # a shape is round if no angle's box is wider than the tightest by this share and a pixel


def tightest_angle(runs: NDArray[np.int64]) -> float:
    """The longer side's direction in the rectangle of least area, which has a side on the convex hull."""
    spans = _row_spans(runs)
    rows, lefts, rights = spans.tolist()
    angles = [0.0]
    for side in ([-left for left in lefts], rights):
        hull: list[tuple[int, int]] = []
        for x, y in zip(side, rows, strict=True):
            while len(hull) > 1:
                (x0, y0), (x1, y1) = hull[-2:]
                if (x1 - x0) * (y - y0) > (x - x0) * (y1 - y0):
                    break
                hull.pop()
            hull.append((x, y))
        dx, dy = np.diff(hull, axis=0).T
        angles += np.degrees(np.arctan2(dy, dx if side is rights else -dx)).tolist()
    widths, heights = _extents(_end_pixels(spans), np.array(angles)) + _pixel_extent(np.array(angles))
    best = int((widths * heights).round(6).argmin())
    return within_half_turn(angles[best] + (90 if heights[best] > widths[best] + 1e-6 else 0))


def next_angle(runs: NDArray[np.int64], previous: float) -> float:
    """The angle near `previous` that best trades the box's area against turning."""
    spans = _row_spans(runs)
    if spans.shape[1] > MOST_ROWS:
        spans = spans[:, np.arange(MOST_ROWS) * (spans.shape[1] - 1) // (MOST_ROWS - 1)]
    points = _end_pixels(spans)
    # Pixels count as discs here. As squares, their corners would draw the angle towards upright.
    widths, heights = _extents(points, previous + COARSE_TURNS) + 1
    areas = widths * heights
    if math.sqrt(areas.max()) <= math.sqrt(areas.min()) * (1 + ROUND_MARGIN) + 1:
        return previous
    turns = (COARSE_TURNS[(areas * _turn_cost(COARSE_TURNS)).argmin()] + FINE_TURNS).clip(-45, 45)
    angles = (previous + turns).round(1)  # whole tenths, so that an upright box is exactly upright
    widths, heights = _extents(points, angles) + 1
    return float(angles[(widths * heights * _turn_cost(turns)).argmin()]) + 0.0


def box_at(runs: NDArray[np.int64], angle: float) -> RotatedBox:
    """The smallest rectangle at this angle that holds every pixel whole."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    axes = np.array([[cos, sin], [-sin, cos]])
    along = axes @ _end_pixels(runs)
    low, high = along.min(1), along.max(1)
    x, y = ((low + high) / 2 @ axes).tolist()
    width, height = (high - low + _pixel_extent(angle)).tolist()
    return RotatedBox(x, y, width, height, angle)


def within_half_turn(angle: Angles) -> Angles:
    """The same line's angle, over -90 and up to 90."""
    return 90 - (90 - angle) % 180


def _turn_cost(turns: NDArray[np.float64]) -> NDArray[np.float64]:
    """A factor on the area. A few degrees are nearly free, and a turn of 45 must halve the area."""
    cost: NDArray[np.float64] = 1 + np.abs(turns / 45) ** 3
    return cost


def _row_spans(runs: NDArray[np.int64]) -> NDArray[np.int64]:
    """One run for each row, from its first pixel to its last."""
    breaks = np.ones(runs.shape[1] + 1, bool)
    breaks[1:-1] = runs[0, 1:] != runs[0, :-1]
    spans = runs[:, breaks[:-1]]
    spans[2] = runs[2, breaks[1:]]
    return spans


def _end_pixels(runs: NDArray[np.int64]) -> NDArray[np.float64]:
    """(2, points): the centres of each run's first and last pixel."""
    rows, starts, stops = runs
    points: NDArray[np.float64] = np.concatenate([starts, stops - 1, rows, rows]).reshape(2, -1) + 0.5
    return points


def _extents(points: NDArray[np.float64], angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """(2, angles): how far the points spread along each angle and across it."""
    radians = np.radians(np.concatenate([angles, angles + 90]))
    along = points.T @ np.array([np.cos(radians), np.sin(radians)])
    extents: NDArray[np.float64] = (along.max(0) - along.min(0)).reshape(2, -1)
    return extents


def _pixel_extent(angles: NDArray[np.float64] | float) -> NDArray[np.float64]:
    """How far one square pixel spreads along an angle, and so across it."""
    extent: NDArray[np.float64] = np.abs(np.cos(np.radians(angles))) + np.abs(np.sin(np.radians(angles)))
    return extent
