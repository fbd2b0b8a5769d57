"""Choosing where to look next for a lost target, at a cost that does not grow with the picture."""

import math

import numpy as np

from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.colors import Floats, TargetColors
from keepsight.trackers.hybrid.window import NARROW, Window
from keepsight.trackers.peaks import highest_cell

PLACES = 14_400  # pixels in the thumbnail
COVERED = 0.75  # the share of a search image's side that one search settles
ANY_COLOR = 0.02  # so that every place is searched in the end, whatever its colour
SURROUND = 1.5  # the weight of the target's colours around a place, against those in it
SCALES = (1.0, 1.0, 0.55, 1.0, 1.0, 1.8)  # of the last trusted size, in turn
SAME_SIZE_SEARCHES = 12  # before other sizes are tried


class Proposals:
    """Prefers places where the target's colours stand out, and that have waited longest for a search."""

    def __init__(self, region: Box, expected: Box, is_fresh: bool) -> None:
        """`region` is the part of the frame to search, and `expected` where the target should have been."""
        step = max(math.sqrt(region.area / PLACES), math.sqrt(expected.area) / 6)
        self.region, self._size = region, expected.size
        self._xs, self._ys = (
            start + (np.arange(count := max(1, round(side / step)), dtype=np.float32) + 0.5) * (side / count)
            for start, side in zip(region[:2], region.size, strict=True)
        )
        self._distance = distance = np.hypot(
            self._xs - expected.center[0], self._ys[:, None] - expected.center[1]
        )
        head_start = 20 + 60 / (2 + distance / math.sqrt(expected.area))  # nearby places go first
        self._waits = {scale: head_start.copy() for scale in SCALES}  # searches since each place had one
        self._searches = 0
        # Later, a common colour is the scene's. At first, it may be the target's and a large object's alike.
        self._rarity_power = 0.5 if is_fresh else 1.0

    def next_window(
        self, picture: Picture, colors: TargetColors, reach: float, excluded: list[Box]
    ) -> Window:
        """The next window to search, within `reach` pixels and if possible outside the `excluded` boxes."""
        scale = SCALES[self._searches % len(SCALES)] if self._searches >= SAME_SIZE_SEARCHES else 1.0
        self._searches += 1
        size = self._size[0] * scale, self._size[1] * scale
        match = self._color_contrast(picture, colors, *size)
        for box in excluded:
            match[self._within(box)] = 0
        waits = self._waits[scale]
        waits += 1
        priority = np.square(waits) * (np.square(match / max(match.max(), 0.2)) + ANY_COLOR)
        for box in excluded:
            priority[self._within(box)] *= 0.01
        priority *= self._distance <= max(reach, self._distance.min())
        column, row = highest_cell(priority)
        place = Box.around((self._xs[column], self._ys[row]), size).moved_inside(picture.size)
        window = Window.around(place, NARROW)
        waits[self._within(window.image_region.scaled(COVERED))] = waits[row, column] = 0
        return window

    def _color_contrast(self, picture: Picture, colors: TargetColors, width: float, height: float) -> Floats:
        """For a box of this size at each place. Each search samples other pixels, as a target may be tiny."""
        across, down = self.region.width / len(self._xs), self.region.height / len(self._ys)
        x = self.region.x + across * (self._searches % 3 - 1) / 3
        y = self.region.y + down * (self._searches % 4 - 1.5) / 4
        thumbnail = picture.crop(Box(x, y, *self.region.size), (len(self._xs), len(self._ys)))
        evidence = colors.evidence(thumbnail, width / across * height / down, self._rarity_power)
        inside, around = (
            _running_mean(len(self._ys), sides * height / down)
            @ evidence
            @ _running_mean(len(self._xs), sides * width / across).T
            for sides in (0.8, 3)
        )
        contrast: Floats = np.maximum(inside - SURROUND * around, 0)
        return contrast

    def _within(self, box: Box) -> tuple[slice, slice]:
        left, top, right, bottom = box.corners
        return slice(*self._ys.searchsorted((top, bottom))), slice(*self._xs.searchsorted((left, right)))


def _running_mean(count: int, span: float) -> Floats:
    """The matrix that averages each of `count` values with its neighbours, about `span` in all."""
    line = np.arange(count, dtype=np.float32)
    near = (abs(line - line[:, None]) <= round(span / 2 - 0.25)).astype(np.float32)
    means: Floats = near / near.sum(1, keepdims=True)
    return means
