"""What every tracker has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Generic, Self, TypeVar

from keepsight.features.model import Model, Steps, run_together
from keepsight.features.picture import COLOR_ORDERS, Frame, Picture, as_picture
from keepsight.geometry import Box, checked_box
from keepsight.mask import Mask
from keepsight.mask_overlaps import without_overlaps
from keepsight.result import Insight, Result

Settings = TypeVar("Settings")


class Tracker(ABC, Generic[Settings]):
    """Follows one target. `keepsight.create` makes one.

    A frame is a NumPy image, a PIL image or a decoded frame's picture. A box is x, y, width and height in
    pixels. A time is in seconds on any clock, and may run backwards. Times are optional: with them, the
    default tracker allows for dropped frames and for a frame rate that varies.

    A subclass sees only checked pictures and boxes, and holds no shared weights. If it makes masks, it sets
    `mask` in `_start` and `_correct`, and returns one in each result of `_follow`.

    Attributes:
        mask: The target's pixels in the latest frame, which may be that of `init` or `correct`. It is None
            while the target is lost, and if the tracker makes no masks.
    """

    name: ClassVar[str]
    presets: ClassVar[Mapping[str, Any]]  # frozen settings by name; "default" is one
    mask: Mask | None = None
    _angle: float | None = None  # of the latest mask's rotated box, which is kept through an absence

    def __init__(self, settings: Settings, model: Model, color: str = "rgb") -> None:
        if color not in COLOR_ORDERS:
            raise ValueError(f"unknown color order {color!r}; expected 'rgb' or 'bgr'")
        self.settings = settings
        self.model = model
        self.color = color
        self._frame_size: tuple[int, int] | None = None
        self._time: float | None = None
        self._elapsed: float | None = None  # seconds between the latest two calls, if both gave a time

    @property
    def makes_masks(self) -> bool:
        """Whether each present result has a mask."""
        return bool(getattr(self.settings, "masks", False))

    def init(
        self,
        frame: Frame,
        box: Iterable[float],
        time: float | None = None,
        earlier: Sequence[tuple[float, Iterable[float]]] = (),
    ) -> None:
        """Start on the target in `box`, forgetting any earlier one.

        Args:
            frame: The first frame. All later ones must have its size.
            box: The target.
            time: The frame's time.
            earlier: The target's (time, box) on frames just before this one, oldest first. They tell the
                tracker how it is moving, and need `time`.

        Raises:
            ValueError: The frame is not an image, a box cannot be tracked in it, or a time is not a number.
        """
        picture = as_picture(frame, self.color)
        start, time = checked_box(box, picture.size), _checked_time(time)
        if earlier and time is None:
            raise ValueError("earlier boxes are given but time is None; expected this frame's time too")
        path = [(_checked_time(when) or 0.0, checked_box(place, picture.size)) for when, place in earlier]
        self._time, self._elapsed = time, None
        self.mask = self._angle = None
        run_together([self._start(picture, start)])
        self._keep_mask(self._mask_or_box(self.mask, start, picture.size))
        if path and time is not None:
            self._set_path([*path, (time, start)])
        self._frame_size = picture.size

    def update(self, frame: Frame, time: float | None = None) -> Result:
        """Find the target in the next frame.

        Returns:
            The best guess at its box, a confidence from 0 to 1, and whether it is present.

        Raises:
            ValueError: `init` has not been called, or the frame is not an image of the first one's size.
        """
        return update_all([self], frame, time=time)[0]

    def correct(self, frame: Frame, box: Iterable[float], time: float | None = None) -> None:
        """Take `box` as the truth in `frame`, and keep what was learned.

        Call it after `update` on the same frame, or in its place.

        Raises:
            ValueError: As `update` does, or the box cannot be tracked in this frame.
        """
        picture = self._next_picture(frame)
        target = checked_box(box, picture.size)
        self._advance_clock(time)
        run_together([self._correct(picture, target)])
        self._keep_mask(self._mask_or_box(self.mask, target, picture.size))

    @abstractmethod
    def insight(self) -> Insight:
        """What the latest `update` saw: its score maps and parts, for drawing or study."""

    def __copy__(self) -> Self:
        """A copy goes on alone, as a deep copy does. Only the weights are shared."""
        return deepcopy(self)

    @abstractmethod
    def _start(self, picture: Picture, box: Box) -> Steps[None]: ...

    @abstractmethod
    def _follow(self, picture: Picture) -> Steps[Result]: ...

    @abstractmethod
    def _correct(self, picture: Picture, box: Box) -> Steps[None]: ...

    def _set_path(self, path: Sequence[tuple[float, Box]]) -> None:
        """For a tracker with a motion model: the times and boxes that lead up to and include the start."""

    @classmethod
    def _follow_together(
        cls, views: Sequence[tuple[Self, Picture]], pool: Executor | None, others: Sequence[Box]
    ) -> list[Result]:
        """One frame for several trackers of this class. Unless it is overridden, each goes its own way."""
        return run_together([tracker._follow(picture) for tracker, picture in views], pool)

    def _next_picture(self, frame: Frame) -> Picture:
        if self._frame_size is None:
            raise ValueError("the tracker has no target yet; call init(frame, box) first")
        picture = as_picture(frame, self.color)
        if picture.size != self._frame_size:
            raise ValueError(
                "the frame is {} x {} but the first was {} x {}; resize it, or call init again".format(
                    *picture.size, *self._frame_size
                )
            )
        return picture

    def _mask_or_box(self, mask: Mask | None, box: Box, frame_size: tuple[int, int]) -> Mask | None:
        """A present target's mask is never empty: where the tracker found no pixels, it is the box."""
        return mask or (Mask.from_box(box, frame_size) if mask is not None or self.makes_masks else None)

    def _keep_mask(self, mask: Mask | None) -> None:
        self.mask = mask and mask.following(self._angle)
        if self.mask:
            self._angle = self.mask.angle

    def _advance_clock(self, time: float | None) -> None:
        before, self._time = self._time, _checked_time(time)
        self._elapsed = None if before is None or self._time is None else abs(self._time - before)


def update_all(
    trackers: Sequence[Tracker[Any]],
    frame: Frame,
    pool: Executor | None = None,
    time: float | None = None,
    others: Sequence[Box] = (),
) -> list[Result]:
    """`update` for several trackers on one frame. Default trackers keep off each other's targets.

    No pixel is in two of the results' masks.

    Args:
        trackers: Each has had `init`.
        frame: The next frame.
        pool: Threads for their networks on a CPU. On a GPU they run as one batch.
        time: The frame's time in seconds.
        others: The boxes in this frame of other targets, which are settled. Default trackers keep off them.

    Returns:
        Each tracker's result, in order.

    Raises:
        ValueError: As `update` does. No tracker has then moved.
    """
    pictures = {color: as_picture(frame, color) for color in {tracker.color for tracker in trackers}}
    views = [(tracker, tracker._next_picture(pictures[tracker.color])) for tracker in trackers]
    for tracker in trackers:
        tracker._advance_clock(time)
    results: dict[int, Result] = {}
    for kind in dict.fromkeys(map(type, trackers)):
        places = [place for place, tracker in enumerate(trackers) if type(tracker) is kind]
        found = trackers[places[0]]._follow_together([views[place] for place in places], pool, others)
        results.update(zip(places, found, strict=True))
    ordered = [results[place] for place in range(len(trackers))]
    if any(tracker.makes_masks or results[place].mask is not None for place, tracker in enumerate(trackers)):
        return _with_final_masks(trackers, ordered, views[0][1].size)
    return ordered


def _with_final_masks(
    trackers: Sequence[Tracker[Any]], results: list[Result], frame_size: tuple[int, int]
) -> list[Result]:
    """Only present results have masks, which share no pixel, and whose angles go on from the frame before."""
    claims = [
        replace(
            result, mask=tracker._mask_or_box(result.mask, result.box, frame_size) if result.present else None
        )
        for tracker, result in zip(trackers, results, strict=True)
    ]
    for tracker, result in zip(trackers, without_overlaps(claims), strict=True):
        tracker._keep_mask(result.mask)
    return [replace(result, mask=tracker.mask) for tracker, result in zip(trackers, results, strict=True)]


def _checked_time(time: float | None) -> float | None:
    if time is not None and not (isinstance(time, Real) and math.isfinite(time)):
        raise ValueError(f"time is {time!r}; expected a number of seconds, or None")
    return None if time is None else float(time)
