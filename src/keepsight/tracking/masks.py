"""Masks along a whole track: those of keyframes, and what is settled once the directions are merged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.mask_overlaps import without_overlaps
from keepsight.result import TrackResult
from keepsight.tracking.calls import give_box, mask_of
from keepsight.tracking.spec import TrackerSpec
from keepsight.video.source import VideoFrame


def keyframe_mask(spec: TrackerSpec, frame: VideoFrame, box: Box) -> Mask | None:
    """The mask of a user's box: the one that a tracker starts with."""
    tracker = spec()
    give_box(tracker, "init", frame.picture, box, time=frame.time)
    return mask_of(tracker)


class MaskFinisher:
    """Gives each pixel to one target, and carries each target's angle on, from one frame to the next.

    The trackers have done both, but each knows only its own direction and the targets in its own sweep.
    """

    def __init__(self) -> None:
        self._angles: dict[int, float] = {}

    def frame(self, results: Sequence[TrackResult]) -> Sequence[TrackResult]:
        """The final results of the next frame."""
        if not any(result.mask for result in results):
            return results
        return [self._continued(result) for result in without_overlaps(results)]

    def _continued(self, result: TrackResult) -> TrackResult:
        if not result.mask:
            return result
        mask = result.mask.following(self._angles.get(result.id))
        self._angles[result.id] = mask.angle
        return replace(result, mask=mask)


def with_final_masks(results: Iterable[TrackResult]) -> Iterator[TrackResult]:
    """`MaskFinisher` over merged results in order of frame and id."""
    finisher = MaskFinisher()
    for _, together in groupby(results, lambda result: result.frame):
        yield from finisher.frame(list(together))
