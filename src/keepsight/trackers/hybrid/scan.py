"""Choosing where to look next for a lost target, at a cost that does not grow with the picture."""

import math

import numpy as np

from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.appearance import Appearance, Floats
from keepsight.trackers.hybrid.window import Window, window_size
from keepsight.trackers.peaks import highest_cell

PLACES = 14_400  # pixels in the thumbnail
COVERED = 0.7  # the share of a window's side that one look settles
ANY_COLOR = 0.02  # so that every place is looked at in the end, whatever its colour
SCALES = (1.0, 1.0, 0.55, 1.0, 1.0, 1.8)  # of the last trusted size, in turn
SAME_SIZE_LOOKS = 12  # before other sizes are tried


class Scan:
    """Prefers places that have the target's colours, and that have waited longest."""

    def __init__(self, frame_size: tuple[int, int], last: Box) -> None:
        step = math.sqrt(frame_size[0] * frame_size[1] / PLACES)
        self._size = last.size
        self._xs, self._ys = (
            (np.arange(count := max(1, round(side / step)), dtype=np.float32) + 0.5) * (side / count)
            for side in frame_size
        )
        across, down = self._xs - last.center[0], self._ys[:, None] - last.center[1]
        self._distance = np.hypot(across, down) / math.sqrt(last.area)  # target sides
        head_start = 20 + 60 / (2 + self._distance)  # nearby places go first
        self._waits = {scale: head_start.copy() for scale in SCALES}  # looks since each place had one
        self._looks = 0

    def next_target(self, picture: Picture, appearance: Appearance, searched: Window, reach: float) -> Box:
        """A box to search around, within `reach` target sides and outside the window `searched` already."""
        scale = SCALES[self._looks % len(SCALES)] if self._looks >= SAME_SIZE_LOOKS else 1.0
        self._looks += 1
        width, height = self._size[0] * scale, self._size[1] * scale
        match = self._color_evidence(picture, appearance, width, height)
        waits = self._waits[scale]
        waits += 1
        priority = np.square(waits) * (np.square(match / max(match.max(), 0.2)) + ANY_COLOR)
        priority *= self._distance <= max(reach, self._distance.min())
        priority[self._within(searched.region)] *= 0.01
        column, row = highest_cell(priority)
        window = window_size(width, height)
        center = [
            _inset(float(place), span * COVERED / 2 - side / 4, limit)
            for place, span, side, limit in zip(
                (self._xs[column], self._ys[row]), window, (width, height), picture.size, strict=True
            )
        ]
        waits[self._within(Box.around(center, window))] = waits[row, column] = 0
        return Box.around(center, (width, height))

    def _color_evidence(
        self, picture: Picture, appearance: Appearance, width: float, height: float
    ) -> Floats:
        """For a box of this size at each place. Each look samples other pixels, as a target may be tiny."""
        across, down = 2 * float(self._xs[0]), 2 * float(self._ys[0])  # frame pixels between places
        region = Box(across * (self._looks % 3 - 1) / 3, down * (self._looks % 4 - 1.5) / 4, *picture.size)
        thumbnail = picture.crop(region, (len(self._xs), len(self._ys)))
        evidence = appearance.color_evidence(thumbnail, width / across * height / down)
        return _running_mean(_running_mean(evidence, 0.8 * height / down).T, 0.8 * width / across).T

    def _within(self, window: Box) -> tuple[slice, slice]:
        left, top, right, bottom = window.scaled(COVERED).corners
        return slice(*self._ys.searchsorted((top, bottom))), slice(*self._xs.searchsorted((left, right)))


def _inset(place: float, margin: float, limit: int) -> float:
    margin = min(max(margin, 0), limit / 2)
    return min(max(place, margin), limit - margin)


def _running_mean(values: Floats, span: float) -> Floats:
    """Down the first axis, over about `span` rows."""
    rows, radius = np.arange(len(values)), round(span / 2 - 0.25)
    sums = np.concatenate([np.zeros_like(values[:1]), values.cumsum(0)])
    low, high = np.maximum(rows - radius, 0), np.minimum(rows + radius + 1, len(values))
    means: Floats = (sums[high] - sums[low]) / (high - low).astype(np.float32)[:, None]
    return means
