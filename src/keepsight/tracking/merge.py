"""Joining a span's forward and backward tracks, and finding what a person should check."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from keepsight.geometry import Box, iou
from keepsight.result import NO_BOX, Insight, Result, TrackResult

AGREEMENT = 0.2  # IoU from which two tracks are on the same object
DRIFT = 0.01  # uncertainty that even a wholly confident frame adds
DOUBTFUL = 0.5  # confidence under which a frame is listed for review
JOINING_GAP = 5  # frames; doubtful stretches that are closer are listed as one
ABSENT = Result(NO_BOX, 0.0, False)


@dataclass(frozen=True, slots=True)
class Estimate:
    """One direction's result, with the uncertainty that it has gathered since its keyframe."""

    result: Result
    uncertainty: float = 0.0
    insight: Insight | None = None

    def followed_by(self, result: Result, insight: Insight | None) -> "Estimate":
        """One frame of very low confidence adds more than many of slightly low confidence."""
        return Estimate(result, self.uncertainty + DRIFT + (1 - result.confidence) ** 4, insight)

    @property
    def weight(self) -> float:
        return (self.result.confidence + 1e-6) / self.uncertainty


def merged(forward: Estimate | None, backward: Estimate | None) -> Estimate:
    """Tracks that agree are averaged. Of two that differ the likelier stands, with a doubtful confidence."""
    if forward is None or backward is None:
        return forward or backward or Estimate(ABSENT)
    other, best = sorted((forward, backward), key=lambda estimate: (estimate.result.present, estimate.weight))
    share = best.weight / (best.weight + other.weight)
    result = best.result
    if other.result.present and iou(result.box, other.result.box) >= AGREEMENT:
        box = Box(*(share * a + (1 - share) * b for a, b in zip(result.box, other.result.box, strict=True)))
        result = Result(box, max(result.confidence, other.result.confidence), True)
    elif other.result.present:
        result = Result(result.box, DOUBTFUL * share * result.confidence, True)
    return Estimate(result, best.uncertainty, best.insight)


class Doubt(NamedTuple):
    """Frames `first` to `last` of target `id` deserve a look."""

    id: int
    first: int
    last: int


class Review:
    """Gathers the doubtful spans from results as they pass, each target's in frame order."""

    def __init__(self) -> None:
        self._found: defaultdict[int, list[Doubt]] = defaultdict(list)

    def add(self, result: TrackResult) -> None:
        if result.keyframe or result.box == NO_BOX or (result.present and result.confidence >= DOUBTFUL):
            return
        found = self._found[result.id]
        joins = found and result.frame - found[-1].last <= JOINING_GAP
        found.append(Doubt(result.id, found.pop().first if joins else result.frame, result.frame))

    @property
    def doubts(self) -> list[Doubt]:
        return sorted(doubt for found in self._found.values() for doubt in found)


def doubtful_spans(results: Iterable[TrackResult]) -> list[Doubt]:
    """Where a target was lost, its confidence was low, or the tracks from two keyframes differ.

    Args:
        results: From `track`, with each target's in frame order.

    Returns:
        A target's id with a first and a last frame, for each span that a person should check.
    """
    review = Review()
    for result in results:
        review.add(result)
    return review.doubts
