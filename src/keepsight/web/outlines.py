"""The masks of keyframes, and finding any result's mask."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.result import TrackResult
from keepsight.tracking.spec import TrackerSpec
from keepsight.web.mask_store import MaskStore, MaskTable
from keepsight.web.span_track import SpanTrack

TOLERANCE = 0.75  # pixels by which an outline on the screen may be off; enough to straighten a staircase


class GivenBox(NamedTuple):
    """All that decides a keyframe's mask."""

    spec: TrackerSpec
    frame: int
    box: Box


class KeyframeMasks:
    """The mask of each box that a tracker has started on. One thread may put while others get."""

    def __init__(self, store: MaskStore) -> None:
        self._table: MaskTable = store.table()
        self._places: dict[GivenBox, int] = {}

    def __contains__(self, given: GivenBox) -> bool:
        return given in self._places

    def put(self, given: GivenBox, mask: Mask | None) -> None:
        """Keep it, unless it is known."""
        if given not in self._places:
            self._table.put(len(self._places), mask)
            self._places[given] = len(self._places)

    def get(self, given: GivenBox) -> Mask | None:
        """None until it is known."""
        return self._table.get(self._places[given]) if given in self._places else None


class Outlines:
    """The masks that go with one set of keyframes and one tracker. Later edits do not change them."""

    def __init__(self, spec: TrackerSpec, tracks: Iterable[SpanTrack], keyframes: KeyframeMasks) -> None:
        self._spec, self._keyframes = spec, keyframes
        self._tracks = sorted(tracks, key=_start)

    def added_to(self, result: TrackResult) -> TrackResult:
        """`result` with its mask, as far as that has been found."""
        if not result.present:
            return result
        if result.keyframe:
            return replace(result, mask=self._keyframes.get(GivenBox(self._spec, result.frame, result.box)))
        track = self._tracks[bisect_right(self._tracks, (result.id, result.frame), key=_start) - 1]
        return replace(result, mask=track.mask(result.frame))


def rings(mask: Mask) -> list[list[list[float]]]:
    """The outline of each piece and each hole, as a list of x and y."""
    contours = [contour.simplified(TOLERANCE) for contour in mask.contours]
    return [ring.tolist() for contour in contours for ring in (contour.outer, *contour.holes)]


def _start(track: SpanTrack) -> tuple[int, int]:
    return track.span.id, track.span.start
