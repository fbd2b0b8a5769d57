"""The geometry of benchmark regions, which are boxes or polygons."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from keepsight.formats.benchmark import NOWHERE, Region
from keepsight.geometry import Box

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Outline = list[tuple[float, float]]


def bounds(region: Region) -> Region:
    """The smallest box around the region; NaN for a mark."""
    if len(region) <= 4:
        return region if len(region) == 4 else NOWHERE
    xs, ys = region[::2], region[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def as_boxes(regions: Sequence[Region]) -> Floats:
    """(frames, 4) bounds."""
    return np.array([bounds(region) for region in regions], np.float64).reshape(-1, 4)


def has_area(boxes: Floats) -> Flags:
    """Which of (..., 4) boxes are finite, with a width and a height above zero."""
    return np.asarray(np.isfinite(boxes).all(-1) & (boxes[..., 2:] > 0).all(-1))


def start_box(region: Region) -> Box:
    """What a tracker is given: a box as it is, or a polygon's bounds shrunk to the polygon's area."""
    box = Box(*bounds(region))
    return box if len(region) == 4 else box.scaled(math.sqrt(_area(_outline(region)) / box.area))


def overlap(first: Region, second: Region, size: tuple[int, int]) -> float:
    """Exact IoU of the parts inside a frame of `size`. One of the two must be a box, or `second` convex."""
    subject, window = _inside(first, size), _inside(second, size)
    if len(first) == 4:
        subject, window = window, subject
    areas = _area(subject), _area(window)
    if not min(areas) > 0:
        return 0.0
    shared = _area(_clip(subject, window))
    return min(shared / (sum(areas) - shared), 1.0)


def overlaps(first: Sequence[Region], second: Sequence[Region], size: tuple[int, int]) -> Floats:
    """`overlap` for each frame of two series of equal length."""
    return np.array([overlap(a, b, size) for a, b in zip(first, second, strict=True)])


def _outline(region: Region) -> Outline:
    if len(region) != 4:
        return list(zip(region[::2], region[1::2], strict=False))
    x, y, width, height = region
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def _inside(region: Region, size: tuple[int, int]) -> Outline:
    x, y, width, height = bounds(region)
    if not (math.isfinite(sum(region)) and width > 0 and height > 0):
        return []
    if x >= 0 and y >= 0 and x + width <= size[0] and y + height <= size[1]:
        return _outline(region)
    return _clip(_outline(region), _outline((0, 0, *size)))


def _edges(outline: Outline) -> "zip[tuple[tuple[float, float], tuple[float, float]]]":
    return zip(outline[-1:] + outline, outline, strict=False)


def _signed_area(outline: Outline) -> float:
    return sum([x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in _edges(outline)]) / 2


def _area(outline: Outline) -> float:
    return abs(_signed_area(outline))


def _clip(subject: Outline, window: Outline) -> Outline:
    """Sutherland-Hodgman: cut off what lies beyond each edge of the convex `window`."""
    for (x0, y0), (x1, y1) in _edges(window if _signed_area(window) > 0 else window[::-1]):
        if not subject:
            break
        dx, dy = x1 - x0, y1 - y0
        if abs(dx) + abs(dy) < 1e-9:  # left by an earlier cut; its direction is rounding error
            continue
        kept = []
        px, py = subject[-1]
        before = dx * (py - y0) - dy * (px - x0)
        for x, y in subject:
            depth = dx * (y - y0) - dy * (x - x0)
            if before * depth < 0:
                share = before / (before - depth)
                kept.append((px + share * (x - px), py + share * (y - py)))
            if depth >= 0:
                kept.append((x, y))
            px, py, before = x, y, depth
        subject = kept
    return subject
