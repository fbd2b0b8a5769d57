"""A track that waits on disk, and is read in frame order."""

import heapq
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from operator import itemgetter

from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.result import TrackResult
from keepsight.spool import Spool
from keepsight.video.tracked import TrackedFrame

_BATCH = 128  # results that are pickled together, as tuples, which is several times quicker
_Fields = tuple[tuple[float, ...], float, bool, int, float, int, str, bool, Mask | None]


class Track:
    """Results in order of frame and id, which can be iterated many times. They wait on disk.

    Args:
        results: In any order.
        name: What messages call the track.
        saved: Whether they come from a file. Then their times must be the video's, and no row may repeat.

    Attributes:
        frames: The range from its first frame to its last.
        labels: Each target's label, by id. A file need give it on only one row.
        frame_size: The width and height of its masks' frames, or None if it has no masks.
        noted_size: The frame size that is noted on its CSV file, if one is; see `frame_sizes`.
        is_unsized: Whether it is from a CSV or MOTChallenge file, and nothing says what size its frames had.
        absent_until: By id, the frame before which a target stays absent after its last row, where a
            labelling tool's file says so.

    Raises:
        ValueError: There are no results, or a target has two on one frame.
    """

    def __init__(
        self, results: Iterable[TrackResult], name: str = "the track", *, saved: bool = False
    ) -> None:
        self.name, self.saved = name, saved
        self.frames = range(0)
        self.labels: dict[int, str] = {}
        self.frame_size: tuple[int, int] | None = None
        self.noted_size: tuple[int, int] | None = None
        self.is_unsized = False
        self.absent_until: dict[int, int] = {}
        self._spool = Spool[list[_Fields]]()
        self._batch: list[_Fields] = []
        weakref.finalize(self, self._spool.close)
        self._runs = self._length = 0  # a run is a stretch of results that came in order
        self._latest = 0, 0
        for result in results:
            self._add(result)
        self._flush()
        if not self._length:
            advice = "" if saved else "; an iterator can be read only once, so keep a list"
            raise ValueError(f"{name} has no results{advice}")
        for before, place in pairwise(map(_place, self) if saved and self._runs > 1 else ()):
            if place == before:
                raise ValueError(f"{name} has two rows for id {place[1]} on frame {place[0]}; keep one")

    def __iter__(self) -> Iterator[TrackResult]:
        runs = (chain.from_iterable(self._spool.items(run)) for run in range(self._runs))
        for box, confidence, present, frame, time, target, label, keyframe, mask in heapq.merge(
            *runs, key=itemgetter(3, 5)
        ):
            named = label or (self.labels[target] if self.saved else "")
            yield TrackResult(
                Box._make(box), confidence, present, frame, time, target, named, keyframe, mask=mask
            )

    def __len__(self) -> int:
        return self._length

    @property
    def has_masks(self) -> bool:
        """Whether any result has a mask."""
        return self.frame_size is not None

    def by_frame(self) -> Iterator[TrackedFrame]:
        """Each frame that has results."""
        for index, group in groupby(self, lambda result: result.frame):
            results = list(group)
            yield TrackedFrame(index, results[0].time, results)

    def _add(self, result: TrackResult) -> None:
        place, frames = _place(result), self.frames or range(result.frame, result.frame + 1)
        if not self._length or place <= self._latest:
            self._flush()
            self._runs += 1
        elif len(self._batch) == _BATCH:
            self._flush()
        self._batch.append(
            (
                tuple(result.box),
                result.confidence,
                result.present,
                result.frame,
                result.time,
                result.id,
                result.label,
                result.keyframe,
                result.mask,
            )
        )
        self._length, self._latest = self._length + 1, place
        self.frames = range(min(frames.start, result.frame), max(frames.stop, result.frame + 1))
        self.labels[result.id] = self.labels.get(result.id) or result.label
        if result.mask:
            if self.frame_size not in (None, result.mask.frame_size):
                raise ValueError(f"{self.name} has masks for frames of two sizes; expected one video's")
            self.frame_size = result.mask.frame_size

    def _flush(self) -> None:
        if self._batch:
            self._spool.append(self._runs - 1, self._batch)
            self._batch = []


def _place(result: TrackResult) -> tuple[int, int]:
    return result.frame, result.id
