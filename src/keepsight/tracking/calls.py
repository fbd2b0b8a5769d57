"""Calling trackers of any kind. A user's own need have only `init(frame, box)` and `update(frame)`."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from functools import lru_cache
from typing import Any

import numpy as np

from keepsight.features.picture import Frame, as_picture
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.mask_overlaps import without_overlaps
from keepsight.result import Result
from keepsight.trackers.base import Tracker, update_all
from keepsight.video.source import Still


def give_box(tracker: Any, method: str, frame: Frame, box: Iterable[float], **timing: Any) -> None:
    """Call `init` or `correct`, with as much of `timing` (`time`, `earlier`) as the method takes."""
    _call(getattr(tracker, method), _suited(frame, tracker), box, **timing)


def update_together(
    trackers: Sequence[Any],
    frame: Frame,
    time: float | None,
    pool: Executor | None = None,
    others: Sequence[Box] = (),
) -> list[Result]:
    """Each tracker's result on the next frame. Keepsight's own share one `update_all`, and one picture.

    `others` are the boxes of further targets on this frame, which are settled already.
    """
    ours = [tracker for tracker in trackers if isinstance(tracker, Tracker)]
    results = iter(update_all(ours, as_picture(frame, ours[0].color), pool, time, others) if ours else ())
    found = [
        next(results)
        if isinstance(each, Tracker)
        else _boxed(_call(each.update, _suited(frame, each), time=time))
        for each in trackers
    ]
    return found if len(ours) == len(trackers) else without_overlaps(found)


def makes_masks(tracker: Any) -> bool:
    """Whether a tracker says that its results have masks."""
    return bool(getattr(tracker, "makes_masks", False))


def mask_of(holder: Any) -> Mask | None:
    """A tracker's or a result's mask, if it has one with any pixels."""
    mask = getattr(holder, "mask", None)
    return mask if isinstance(mask, Mask) and mask else None


def _boxed(result: Result) -> Result:
    mask = mask_of(result) if result.present else None
    return Result(Box(*result.box), result.confidence, result.present, mask=mask)


def _suited(frame: Frame, tracker: Any) -> Frame:
    """Any other tracker gets a decoded frame as an array, in the order that its `color` names."""
    if isinstance(tracker, Tracker) or not isinstance(frame, Still):
        return frame
    return np.array(frame.rgb()[..., :: -1 if getattr(tracker, "color", "rgb") == "bgr" else 1])


def _call(method: Callable[..., Any], *arguments: Any, **optional: Any) -> Any:
    known = _parameters(getattr(method, "__func__", method))
    passed = {name: value for name, value in optional.items() if name in known}
    return method(*arguments, **passed if "time" in passed else {})


@lru_cache(maxsize=64)
def _parameters(function: Callable[..., Any]) -> frozenset[str]:
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return frozenset(("time", "earlier") if takes_any else parameters)
