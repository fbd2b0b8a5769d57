"""Finding the frames of a track that a person should check."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from keepsight.geometry import Box
from keepsight.result import NO_BOX, TrackResult
from keepsight.tracking.merge import DOUBTFUL

JOINING_GAP = 5  # frames; doubtful stretches that are closer are listed as one


class Doubt(NamedTuple):
    """Frames `first` to `last` of target `id` deserve a look."""

    id: int
    first: int
    last: int

    def text(self) -> str:
        """The line that the commands print."""
        return f"review target {self.id}, frames {self.first}-{self.last}"


class Review:
    """Gathers the doubtful spans from results as they pass, each target's in frame order."""

    def __init__(self) -> None:
        self._found: defaultdict[int, list[Doubt]] = defaultdict(list)
        # For each target between keyframes: the span's first frame, and its latest two results
        self._tracked: dict[int, tuple[int, TrackResult, TrackResult]] = {}

    def add(self, result: TrackResult) -> None:
        """Take a target's next result."""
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
        return sorted(doubt for found in self._found.values() for doubt in found)

    def _doubt(self, target: int, first: int, last: int) -> None:
        found = self._found[target]
        while found and first - found[-1].last <= JOINING_GAP:
            first = min(first, found.pop().first)
        found.append(Doubt(target, first, last))


def doubtful_spans(results: Iterable[TrackResult]) -> list[Doubt]:
    """Where a target was lost, its confidence was low, or its track does not fit the keyframes around it.

    Args:
        results: From `track`, with each target's in frame order.

    Returns:
        A target's id with a first and a last frame, for each span that a person should check.
    """
    review = Review()
    for result in results:
        review.add(result)
    return review.doubts


def _jumps(previous: Box, latest: Box, keyframe: Box) -> bool:
    """Whether the keyframe is out of the track's reach. A source that is read once shows a miss only so."""
    reach = 2 * math.dist(previous.center, latest.center) + math.sqrt(max(latest.area, keyframe.area))
    return previous is not latest and math.dist(latest.center, keyframe.center) > reach
