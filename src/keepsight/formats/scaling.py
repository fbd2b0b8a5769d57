"""Telling from the pictures that a track was made on a smaller or larger copy of its video.

Such a copy, like an editor's proxy, has the same frames and times, and a CSV does not say its size. But where
a box moves, what it holds moves with it. Boxes at the wrong scale slide over the picture instead.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.features.picture import Picture
from keepsight.formats.belonging import refusal
from keepsight.geometry import Box, iou
from keepsight.video.source import Source

FACTORS = 1.5, 2, 3, 4, 6, 8
SHORT_SIDES = 240, 270, 288, 360, 432, 480, 540, 576, 720, 1080, 1440, 2160  # pixels, of usual videos
LONG_SIDES = 320, 480, 640, 960, 1024, 1280, 1920, 2048, 3840, 4096
SAME_FACTOR = 0.005  # the share by which factors differ if a copy's sides were only rounded otherwise
SAMPLES = 20  # along each side of a box
NOISE = 1.5  # grey levels from one sample to the next, under which a box counts as blank
LEAST_MOVE = 0.1  # box sides
LEAST_SWAY = 0.3  # pixels; a sway is a move of less than LEAST_MOVE
SWAY_INTERVAL, MOST_SWAYS = 3, 60  # one is tried on every third frame, until there have been so many
CHANCE_GAIN = 0.25  # what a small move may gain from noise alone
MOST_OVERLAP = 0.3  # IoU, over which a scaled box is on the same thing as the box itself
CLEAR_GAIN = 0.6  # from which no other scale is tried on that move
LEAST_MOVES, MOST_MOVES = 4, 40
LEAD = 2.0  # the sum of gains by which one scale must beat the other, to settle it
FAVOR = 1.5  # how many times the track's own gains count against a refusal
RIVALS, SIFTING_MOVES = 4, 8  # after so many moves, only the best few scales are still tried


class _View(NamedTuple):
    picture: Picture
    box: Box


class ScaleCheck:
    """Compares a track with frames that are being decoded anyway, until it has seen enough of its moves.

    A track whose targets never move gives no evidence, and passes without being `confirmed`.

    Args:
        name: What messages call the track.
        video: Its supposed video.

    Attributes:
        confirmed: Whether the boxes have followed the picture clearly better than at any other scale.
    """

    def __init__(self, name: str, video: Source) -> None:
        self._name, self._video = name, video
        self._picture: Picture | None = None  # the frame that moves are measured from
        self._boxes: Mapping[int, Box] = {}  # on that frame, by id
        self._gains = dict.fromkeys(likely_factors(video.size), 0.0)  # sums, by factor
        self._own = 0.0  # the sum at the track's own scale
        self._moves = self._sways = self._waited = 0
        self._settled = self.confirmed = False

    def see(self, picture: Picture, boxes: Mapping[int, Box]) -> None:
        """Take a later frame than the last, with the boxes of its present targets by id.

        Raises:
            ValueError: The boxes follow the picture far better at another scale.
        """
        if self._settled:
            self._picture = None
            return
        pairs = [
            (box, boxes[target]) for target, box in self._boxes.items() if box.area > 0 and target in boxes
        ]
        if self._picture and pairs:
            before, after = max(pairs, key=lambda pair: _move(*pair))
            views = _View(self._picture, before), _View(picture, after)
            if _move(before, after) < LEAST_MOVE:
                self._waited += 1
                is_due = self._waited % SWAY_INTERVAL == 0 and self._sways < MOST_SWAYS
                if is_due and math.dist(before.center, after.center) >= LEAST_SWAY:
                    self._sways += 1
                    self._compare(*views, _sway_gain)
                return
            self._moves += 1
            self._compare(*views, _move_gain)
        self._picture, self._boxes, self._waited = picture, boxes, 0

    def _compare(self, before: _View, after: _View, gain: Callable[[float, float], float]) -> None:
        own = gain(*_matches(before, after, 1))
        self._own += own
        for factor in self._gains if own < CLEAR_GAIN else ():
            if iou(_scaled(after.box, factor), after.box) < MOST_OVERLAP:
                self._gains[factor] += gain(*_matches(before, after, factor))
        ranked = sorted(self._gains.items(), key=lambda item: -item[1])
        best, rival = ranked[0]
        if self._moves >= SIFTING_MOVES:
            self._gains = dict(ranked[:RIVALS])
        if self._moves + self._sways < LEAST_MOVES:
            return
        self.confirmed = self._own - rival >= LEAD
        self._settled = self.confirmed or self._moves >= MOST_MOVES
        if rival - FAVOR * self._own >= LEAD:
            width, height = (round(side / best) for side in self._video.size)
            raise refusal(
                self._name,
                self._video,
                f"its boxes follow the picture far better when scaled by {best:.3g}, as if made on a "
                f"copy of about {width} x {height}; use that copy, or track this video",
            )


def likely_factors(size: tuple[int, int]) -> list[float]:
    """How many times larger a video of that size may be than another copy of it, the roundest first."""
    found: list[float] = [1]
    for factor in (
        *FACTORS,
        *(1 / factor for factor in FACTORS),
        *(min(size) / side for side in SHORT_SIDES),
        *(max(size) / side for side in LONG_SIDES),
    ):
        if all(abs(factor / known - 1) > SAME_FACTOR for known in found):
            found.append(factor)
    return found[1:]


def _move(before: Box, after: Box) -> float:
    return max(abs(b - a) / side for a, b, side in zip(before.center, after.center, before.size, strict=True))


def _scaled(box: Box, factor: float) -> Box:
    return Box(*(factor * value for value in box))


def _move_gain(moved: float, stayed: float) -> float:
    """How much better a box's contents match where it went than where it was, from 0 to about 1.

    Sky, a straight edge or a still background gives no gain, however well it matches.
    """
    return max(moved - max(stayed, 0), 0)


def _sway_gain(moved: float, stayed: float) -> float:
    """The same for a move so small that both match well: by how much of their mismatch they differ."""
    share = (moved - stayed) / max(2 - moved - stayed, 1e-6)
    return max(share - CHANCE_GAIN, 0) / (1 - CHANCE_GAIN)


def _matches(before: _View, after: _View, factor: float) -> tuple[float, float]:
    """The correlation of the earlier box's contents with the later frame, where it went and where it was."""
    start, end = _scaled(before.box, factor), _scaled(after.box, factor)
    if any(box.clipped(after.picture.size).area <= box.area / 2 for box in (start, end)):
        return 0.0, 0.0
    held = _edges(before.picture, start)
    return float(held @ _edges(after.picture, end)), float(held @ _edges(after.picture, start))


def _edges(picture: Picture, box: Box) -> NDArray[np.float32]:
    """The slopes across and down, as a vector whose length is near 1 unless the box is blank."""
    grey = picture.brightness(box, (SAMPLES, SAMPLES))
    slopes = np.stack([np.diff(grey, axis=1).ravel(), np.diff(grey, axis=0).ravel()])
    slopes = (slopes - slopes.mean(1, keepdims=True)).ravel()
    return np.asarray(slopes / np.sqrt(slopes @ slopes + NOISE**2 * len(slopes)))
