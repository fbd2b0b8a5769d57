"""Masks as the one polygon or rectangle that a labelling format has room for, and back."""

import numpy as np

from keepsight.geometry import Box, RotatedBox
from keepsight.mask import Mask
from keepsight.mask_contours import Points


def editable(mask: Mask) -> list[Points]:
    """Polygons with few corners. They move by up to a pixel, and by less on a small target."""
    return mask.simplified(min(1.0, mask.area**0.5 / 50))


def one_polygon(polygons: list[Points]) -> Points:
    """The pieces as one ring. A cut of no width leads to each from the nearest corner so far, and back."""
    ring = polygons[0]
    for piece in polygons[1:]:
        at = int(np.square(ring - piece.mean(0)).sum(1).argmin())
        piece = np.roll(piece, -int(np.square(piece - ring[at]).sum(1).argmin()), axis=0)
        ring = np.concatenate([ring[: at + 1], piece, piece[:1], ring[at:]])
    return ring


def filled(polygon: Points, frame_size: tuple[int, int]) -> Mask:
    """The pixels whose centres are inside a polygon, by the even-odd rule."""
    left, top = np.floor(polygon.min(0)).clip(0, frame_size).astype(int).tolist()
    right, bottom = np.ceil(polygon.max(0)).clip(0, frame_size).astype(int).tolist()
    edges = np.stack([polygon, np.roll(polygon, -1, axis=0)], 1)
    upper, lower = np.where(edges[:, :1, 1:] > edges[:, 1:, 1:], edges[:, ::-1], edges).swapaxes(0, 1)
    first, stop = (np.ceil(end[:, 1] - 0.5).clip(top, bottom).astype(int) for end in (upper, lower))
    edge = np.repeat(np.arange(len(edges)), stop - first)  # one entry for each row that an edge crosses
    row = first[edge] + np.arange(len(edge)) - np.searchsorted(edge, edge)
    (x, y), (run, rise) = upper[edge].T, (lower - upper)[edge].T
    column = np.ceil(x + (row + 0.5 - y) * run / rise - 0.5).clip(left, right).astype(int)
    crossings = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(crossings, (row - top, column - left), True)
    return Mask.from_array(np.logical_xor.accumulate(crossings, axis=1), (left, top), frame_size)


def bounds(points: Points) -> Box:
    """The upright box around the points."""
    (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
    return Box(left, top, right - left, bottom - top)


def corners_inside(mask: Mask) -> Points:
    """The corners of the rotated box, with its sides moved in until it lies inside the frame.

    Clipping each corner would leave no rectangle. Where half the box would go, the upright box is given.
    """
    box = mask.rotated_box
    center, sides = np.array(box.center), np.array([box.width, box.height])
    turn = np.radians(box.angle)
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    width, height = mask.frame_size
    for outward, limit in ((-1, 0), 0), ((0, -1), 0), ((1, 0), width), ((0, 1), height):
        slopes = axes @ outward
        reaches = np.abs(slopes) * sides
        if (excess := center @ outward + reaches.sum() / 2 - limit) > 0:
            side = reaches.argmax()  # shortening this one loses the least area
            center -= axes[side] * excess / slopes[side] / 2
            sides[side] = max(sides[side] - excess / abs(slopes[side]), 1e-9)
    if sides.prod() < box.area / 2:
        return RotatedBox(*mask.box.center, *mask.box.size, 0.0).points
    return RotatedBox._make([*center, *sides, box.angle]).points.clip(0, mask.frame_size)
