"""Keeping to the target's course while a look-alike overlaps it.

The network sees two identical objects that overlap as one larger one, and then follows either.
"""

import math

from keepsight.geometry import Box
from keepsight.trackers.hybrid.motion import MotionModel, Point

STEADY = 0.06  # target sides: the prediction error of a target whose course can be trusted
JUMP, SWELLING = 0.12, 1.3  # in target sides, and as a ratio of areas
LONGEST = 12  # frames for which a merge is waited out
MERGED_ERROR = 0.2  # target sides: the error of a box that may cover two objects
LEAST_GAIN = 0.05


class Crossing:
    """Notices that something has merged with a target that moves steadily."""

    def __init__(self) -> None:
        self._frames_left = 0
        self._last_area = 0.0  # of the network's box; the tracker's trails a target that comes closer

    @property
    def is_under_way(self) -> bool:
        return self._frames_left > 0

    def advance(self) -> None:
        self._frames_left = max(self._frames_left - 1, 0)

    def check(self, found: Box, predicted: Box, motion: MotionModel) -> None:
        """It begins when the network's box, which has kept a steady course, jumps and swells at once."""
        size = math.sqrt(predicted.area)
        on_course = motion.steps > 5 and motion.error < STEADY * size < motion.travel
        jumps = math.dist(found.center, predicted.center) > JUMP * size
        if on_course and jumps and found.area > SWELLING * max(predicted.area, self._last_area):
            self._frames_left = self._frames_left or LONGEST
        self._last_area = found.area

    def explains(self, found: Box, predicted: Box) -> bool:
        """Whether `found` is the merged pair, and not the target alone or something clear of it."""
        return self.is_under_way and 0.1 < found.iou(predicted) < 0.85


def weighed_center(found: Box, motion: MotionModel, error: float) -> Point:
    """Between the prediction and a box that is off by `error` pixels, as a Kalman filter weighs them."""
    gain = max(LEAST_GAIN, motion.error**2 / (motion.error**2 + error**2))
    x, y = (a + gain * (b - a) for a, b in zip(motion.predicted, found.center, strict=True))
    return x, y
