"""Telling the target from look-alikes that nobody tracks, by where they were a moment ago."""

import math

from keepsight.features.picture import ArrayPicture, Picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.aligner import TemplateAligner
from keepsight.trackers.hybrid.candidate import Candidate

ALIKE = 0.4  # of the target's score, from which another peak is a look-alike
MEMORY = 5  # frames for which its place is remembered
SAME_OFFSET = 0.6  # target sides
LEAST_PRIOR = 0.3  # of the first peak's, for the second to be taken in its place
SNAPSHOT_SIDES, SNAPSHOT_DETAIL = 16, 8  # target sides that it spans, and its pixels for each
UNCHANGED = 0.5  # the residual below which a place looks as it did


class Distractor:
    """Where a look-alike lies from the target. That holds when the camera moves both, as in KeepTrack."""

    def __init__(self) -> None:
        self._offset = 0j
        self._frames_left = 0

    @property
    def is_near(self) -> bool:
        return self._frames_left > 0

    def advance(self) -> None:
        self._frames_left = max(self._frames_left - 1, 0)

    def sorted(self, candidates: list[Candidate]) -> list[Candidate]:
        """A window's candidates. The first two change places if the first lies where the look-alike did."""
        if len(candidates) < 2:
            return candidates
        first, second, *rest = candidates
        if second.score < ALIKE * first.score or first.box.iou(second.box) > 0.1:
            return candidates
        offset = complex(*second.box.center) - complex(*first.box.center)
        is_mirrored = abs(offset + self._offset) < SAME_OFFSET * math.sqrt(first.box.area)
        if self.is_near and is_mirrored and second.prior > LEAST_PRIOR * first.prior:
            first, second, offset = second, first, -offset
        self._offset, self._frames_left = offset, MEMORY
        return [first, second, *rest]


class Snapshot:
    """A small picture of the surroundings, from a frame in which the target was clear."""

    def __init__(self, picture: Picture, target: Box) -> None:
        side = math.sqrt(target.area)
        self._target = target
        self._region = Box.around(target.center, (SNAPSHOT_SIDES * side,) * 2).clipped(picture.size)
        width, height = (max(round(length * SNAPSHOT_DETAIL / side), 1) for length in self._region.size)
        self._pixels = picture.crop(self._region, (width, height))

    def shows(self, picture: Picture, box: Box) -> bool:
        """Whether what `box` holds was there already while the target was elsewhere, so is another object."""
        if box.iou(self._target) or not box.iou(self._region):
            return False
        old = ArrayPicture(self._pixels)
        new = ArrayPicture(picture.crop(self._region, old.size))  # as coarse, or its detail would differ
        across, down = old.size[0] / self._region.width, old.size[1] / self._region.height
        x, y = box.x - self._region.x, box.y - self._region.y
        place = Box(x * across, y * down, box.width * across, box.height * down)
        return TemplateAligner(old, place).align(new, place).residual < UNCHANGED
