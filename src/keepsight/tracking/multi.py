"""Several targets at once."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from keepsight.assignment import assign
from keepsight.features.picture import Frame, as_picture
from keepsight.geometry import Box, checked_box, iou
from keepsight.result import Result
from keepsight.trackers import DEFAULT_TRACKER
from keepsight.trackers.base import Tracker
from keepsight.tracking.calls import give_box, update_together
from keepsight.tracking.keyframes import MOST_TARGETS
from keepsight.tracking.spec import AnyTracker, TrackerSpec


class Matches(NamedTuple):
    """What became of a detector's boxes. A detection goes by its place in the list that was given.

    Attributes:
        matched: The detection that each corrected target got, by the target's id.
        unmatched_detections: Those that belong to no target, such as new objects to `add`.
        unmatched_ids: The targets that got no detection, and go on as they were.
    """

    matched: dict[int, int]
    unmatched_detections: list[int]
    unmatched_ids: list[int]


class MultiTracker:
    """Targets that come and go. They share the weights, and the default tracker's keep off each other.

    A box is x, y, width and height in pixels. A `time` is in seconds on any clock; with times, the tracker
    allows for dropped frames.

    Args:
        tracker: A tracker's name, or a function that makes one.
        **options: For `keepsight.create`, or for that function. With `masks=True` each present result has a
            mask, and no pixel is in two of them.

    Raises:
        ValueError: The tracker or an option is unknown.
    """

    def __init__(self, tracker: AnyTracker = DEFAULT_TRACKER, **options: Any) -> None:
        self._spec = TrackerSpec.of(tracker, **options)
        self._color = getattr(self._spec(), "color", "rgb")  # also refuses bad options now, not at `add`
        self._trackers: dict[int, Tracker[Any]] = {}
        self._boxes: dict[int, Box] = {}  # each target's latest
        self._time: float | None = None  # of the latest frame
        self._next_id = 0

    @property
    def ids(self) -> list[int]:
        """The targets that are being followed, oldest first."""
        return list(self._trackers)

    def add(self, frame: Frame, box: Iterable[float], time: float | None = None) -> int:
        """Start on a target.

        Args:
            frame: The latest frame.
            box: The target.
            time: The frame's time. By default, the one that the latest `update` was given.

        Returns:
            The target's id, which is never used for another.

        Raises:
            ValueError: The box cannot be tracked, or there are 1,000 targets already.
        """
        if len(self._trackers) >= MOST_TARGETS:
            raise ValueError(f"the limit is {MOST_TARGETS} targets at once; remove some")
        tracker, start = self._spec(), checked_box(box, as_picture(frame, self._color).size)
        give_box(tracker, "init", frame, start, time=self._time if time is None else time)
        self._trackers[self._next_id], self._boxes[self._next_id] = tracker, start
        self._next_id += 1
        return self._next_id - 1

    def remove(self, id: int) -> None:
        """Stop following a target. Raises a ValueError if there is none with that id."""
        self[id]
        del self._trackers[id], self._boxes[id]

    def update(self, frame: Frame, time: float | None = None) -> dict[int, Result]:
        """Find every target in the next frame.

        Returns:
            Each target's result, by its id.

        Raises:
            ValueError: The frame is not an image of the size that the targets were added in.
        """
        found = update_together(list(self._trackers.values()), frame, time)
        results = dict(zip(self._trackers, found, strict=True))
        self._boxes, self._time = {id: result.box for id, result in results.items()}, time
        return results

    def match(self, frame: Frame, detections: Iterable[Iterable[float]], min_iou: float = 0.3) -> Matches:
        """Pair a detector's boxes with the targets, and correct each target that gets one.

        Call it after `update`, on the same frame. The pairs are one to one, with the largest total IoU.

        Args:
            frame: The latest frame.
            detections: The detector's boxes in it, such as an (N, 4) array. There may be none.
            min_iou: The least overlap, above 0 and up to 1, of a detection with a target's latest box.

        Returns:
            The pairs, and the detections and the targets that are left over.

        Raises:
            ValueError: A detection cannot be tracked in this frame. No target has then been corrected.
        """
        if not 0 < min_iou <= 1:
            raise ValueError(f"min_iou is {min_iou!r}; expected a number above 0, up to 1")
        size, ids = as_picture(frame, self._color).size, self.ids
        boxes = [checked_box(box, size) for box in detections]
        overlaps = iou(np.reshape([self._boxes[id] for id in ids], (-1, 1, 4)), np.reshape(boxes, (-1, 4)))
        matched = {ids[row]: column for row, column in assign(overlaps * (overlaps >= min_iou))}
        for id, place in matched.items():
            method = "correct" if hasattr(self[id], "correct") else "init"
            give_box(self[id], method, frame, boxes[place], time=self._time)
            self._boxes[id] = boxes[place]
        left_over = sorted(set(range(len(boxes))) - set(matched.values()))
        return Matches(matched, left_over, [id for id in ids if id not in matched])

    def __getitem__(self, id: int) -> Tracker[Any]:
        """One target's tracker, for `correct` and `insight`."""
        if id not in self._trackers:
            raise ValueError(f"there is no target {id!r}; the ids are {self.ids}")
        return self._trackers[id]
