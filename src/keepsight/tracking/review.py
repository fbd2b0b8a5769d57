"""Finding the frames of a track that a person should check."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from keepsight.geometry import Box, iou
from keepsight.result import NO_BOX, TrackResult
from keepsight.tracking.merge import DOUBTFUL

JOINING_GAP = 5  # frames; doubtful stretches that are closer are listed as one
ONE_OBJECT = 0.6  # IoU from which two targets may have settled on the same object


class Doubt(NamedTuple):
    """Frames `first` to `last` of target `id` deserve a look."""

    id: int
    first: int
    last: int

    def text(self) -> str:
        """The line that the commands print."""
        return f"review target {self.id}, frames {self.first}-{self.last}"


class Review:
    """Gathers the doubtful spans from results as they pass, in order of frame."""

    def __init__(self) -> None:
        self._found: defaultdict[int, list[Doubt]] = defaultdict(list)
        # For each target between keyframes: the span's first frame, and its latest two results
        self._tracked: dict[int, tuple[int, TrackResult, TrackResult]] = {}
        self._together: list[TrackResult] = []  # the present results of the latest frame

    def add(self, result: TrackResult) -> None:
        """Take a target's next result."""
        if self._together and self._together[0].frame != result.frame:
            self._compare_targets()
            self._together = []
        if result.present:
            self._together.append(result)
        first, previous, latest = self._tracked.pop(result.id, (result.frame, result, result))
        if result.keyframe:
            if result.present and latest.present and _jumps(previous.box, latest.box, result.box):
                self._doubt(result.id, first, latest.frame)
        elif result.box != NO_BOX:
            self._tracked[result.id] = first, latest, result
            if not result.present or result.confidence < DOUBTFUL:
                self._doubt(result.id, result.frame, result.frame)

    @property
    def doubts(self) -> list[Doubt]:
        """Those found so far, by target and frame."""
        self._compare_targets()
        return sorted(doubt for found in self._found.values() for doubt in found)

    def _compare_targets(self) -> None:
        """Trackers keep off each other's targets only within one sweep, and each may be quite confident."""
        if len(self._together) > 1:
            for result in compress(self._together, on_one_object([each.box for each in self._together])):
                if not result.keyframe:
                    self._doubt(result.id, result.frame, result.frame)

    def _doubt(self, target: int, first: int, last: int) -> None:
        _join(self._found[target], Doubt(target, first, last))


def doubtful_spans(results: Iterable[TrackResult]) -> list[Doubt]:
    """Where a target was lost or unsure, lay on another target, or does not fit the keyframes around it.

    Args:
        results: From `track`, in order of frame.

    Returns:
        A target's id with a first and a last frame, for each span that a person should check.
    """
    review = Review()
    for result in results:
        review.add(result)
    return review.doubts


def joined(doubts: Iterable[Doubt]) -> list[Doubt]:
    """Doubts from several sources as `Review` would list them: by target and frame, close ones as one."""
    found: list[Doubt] = []
    for doubt in sorted(doubts):
        _join(found, doubt)
    return found


def on_one_object(boxes: ArrayLike) -> NDArray[np.bool_]:
    """Which of (..., targets, 4) boxes lie on another of the same frame. An empty box lies on none."""
    each = np.asarray(boxes)
    meets = iou(each[..., :, None, :], each[..., None, :, :]) >= ONE_OBJECT
    shared: NDArray[np.bool_] = meets.sum(-1) > 1  # each box meets itself
    return shared


def _join(found: list[Doubt], doubt: Doubt) -> None:
    """Add a doubt to the end of a list, in place of those there that it is close to."""
    target, first, last = doubt
    while found and found[-1].id == target and first - found[-1].last <= JOINING_GAP:
        earlier = found.pop()
        first, last = min(first, earlier.first), max(last, earlier.last)
    found.append(Doubt(target, first, last))


def _jumps(previous: Box, latest: Box, keyframe: Box) -> bool:
    """Whether the keyframe is out of the track's reach. A source that is read once shows a miss only so."""
    reach = 2 * math.dist(previous.center, latest.center) + math.sqrt(max(latest.area, keyframe.area))
    return previous is not latest and math.dist(latest.center, keyframe.center) > reach
