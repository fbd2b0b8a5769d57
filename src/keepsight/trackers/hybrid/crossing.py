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
        if on_course and jumps and found.area > SWELLING * predicted.area:
            self._frames_left = self._frames_left or LONGEST

    def explains(self, found: Box, predicted: Box) -> bool:
        """Whether `found` is the merged pair, and not the target alone or something clear of it."""
        return self.is_under_way and 0.1 < found.iou(predicted) < 0.85


def weighed_center(found: Box, motion: MotionModel, size: float) -> Point:
    """Between the prediction and a box that may cover two objects, by their errors, as a Kalman filter is."""
    gain = max(LEAST_GAIN, motion.error**2 / (motion.error**2 + (MERGED_ERROR * size) ** 2))
    x, y = (a + gain * (b - a) for a, b in zip(motion.predicted, found.center, strict=True))
    return x, y
