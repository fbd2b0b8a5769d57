"""Reading Label Studio's JSON and JSON-MIN exports of video rectangles."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from keepsight.formats.inputs import Input
from keepsight.formats.label_studio import SEEK_AHEAD, as_played
from keepsight.formats.marks import Mark
from keepsight.formats.outlines import bounds
from keepsight.formats.values import BadValueError, explained, finite, whole
from keepsight.geometry import Box, RotatedBox
from keepsight.video.source import Source, Video

_FORM = "Label Studio's JSON export of a task with video rectangles"
Json = dict[str, Any]


class _Point(NamedTuple):
    step: int  # Label Studio's frame, from 1
    time: float | None
    enabled: bool  # the box goes on after this step
    given: bool
    box: Box  # in pixels


def read_label_studio(file: Input, source: Source | None) -> Iterator[Mark]:
    """The regions of the task that is for this video."""
    if source is None:
        raise ValueError(f"{file} has its boxes in percent of the picture; give its video too")
    with explained(str(file), _FORM), file.open() as stream, as_played(source) as played:
        content = json.load(stream, object_hook=lambda item: _point(item, source.size) or item)
        task = _task(content if isinstance(content, list) else [content], source)
        regions = _regions(task)
        numbers = [re.fullmatch(r"target(\d+)", str(region.get("id"))) for region in regions]
        free = 1 + max((whole(number[1]) for number in numbers if number), default=-1)
        for region, number in zip(regions, numbers, strict=True):
            target, free = (int(number[1]), free) if number else (free, free + 1)
            value = region.get("value", region)
            label = str(next(iter(value.get("labels") or ()), "")).strip()
            points = sorted(value["sequence"], key=lambda point: point.step)
            rate = _rate(points, value, task.get("data", task), played)
            yield from _marks(Mark(target, label, 0, None, tracked=bool(number)), points, rate, played)


def _point(item: Json, size: tuple[int, int]) -> _Point | None:
    """A rectangle turns about its top-left corner."""
    if "frame" not in item or "x" not in item:
        return None
    if (step := whole(item["frame"])) < 1:
        raise BadValueError("it has a box on frame 0, but Label Studio counts frames from 1")
    shares = (finite(item[name]) / 100 for name in ("x", "y", "width", "height"))
    box = Box(*(share * side for share, side in zip(shares, size * 2, strict=True)))
    if (angle := finite(item.get("rotation") or 0)) or min(box.size) < 0:
        corners = RotatedBox(0, 0, *box.size, angle).points
        box = bounds(corners - corners[0] + np.array(box[:2]))
    time = None if item.get("time") is None else finite(item["time"])
    return _Point(step, time, bool(item.get("enabled", True)), not item.get("auto"), box)


def _task(tasks: list[Json], source: Source) -> Json:
    """An upload's name gets eight hexadecimal digits in front, and underscores for spaces."""
    name = PurePath(source.name).name

    def is_for_video(task: Json) -> bool:
        texts = (unquote(value) for value in task.get("data", task).values() if isinstance(value, str))
        pattern = rf"(^|[/=])([0-9a-f]{{8}}-)?{re.escape(name.replace(' ', '_'))}($|[?&#])"
        return any(re.search(pattern, text.replace(" ", "_")) for text in texts)

    found = tasks if len(tasks) == 1 else list(filter(is_for_video, tasks))
    if len(found) != 1:
        raise BadValueError(
            f"{len(found)} of its {len(tasks)} tasks are for a video named {name}; expected one"
        )
    return found[0]


def _regions(task: Json) -> list[Json]:
    """Those of the task's one annotation, or else of its prediction. JSON-MIN has them under a tag's name."""
    answers = [each for each in task.get("annotations") or () if not each.get("was_cancelled")]
    answers = [each for each in answers if each.get("ground_truth")] or answers
    answers = answers or [each for each in task.get("predictions") or () if isinstance(each, dict)]
    if len(answers) > 1:
        raise BadValueError(f"its task has {len(answers)} annotations; keep one, or mark one as ground truth")
    lists = [value for value in (answers[0] if answers else task).values() if isinstance(value, list)]
    items = [item for each in lists for item in each if isinstance(item, dict)]
    regions = [item for item in items if item.get("value", item).get("sequence")]
    if not regions:
        raise BadValueError(f"it has no video rectangles; expected {_FORM}")
    return regions


def _rate(points: list[_Point], value: Json, data: Json, played: Source) -> float:
    """The steps a second of the project's player, which is 24 unless its template says otherwise.

    An export does not state it, but a point's time is its step over that rate. keepsight counts one less.
    """
    timed = [(point.step, point.time) for point in points if point.time is not None]
    length = finite(value.get("duration") or 0)
    counted = finite(value.get("framesCount") or 0) / length if length > 0 else 0
    stated = [step / time for step, time in timed[-1:] if time > 0]

    rounding = 0.0051 if all(time == round(time, 2) for _, time in timed) else 0.00051

    def fits(rate: object) -> bool:
        if not isinstance(rate, int | float) or rate <= 0 or (counted and abs(counted - rate) * length > 1.5):
            return False
        return any(all(abs((n - first) / rate - time) <= rounding for n, time in timed) for first in (0, 1))

    fallback = counted if counted and abs(counted - played.rate) * length > 1.5 else played.rate
    return float(next(filter(fits, [played.rate, data.get("fps", 0), *stated]), fallback))


def _marks(blank: Mark, points: list[_Point], rate: float, played: Source) -> Iterator[Mark]:
    """A box that is not enabled is the last before a gap. An enabled last box stays to the end."""
    stop = len(played) if isinstance(played, Video) else None

    def frame_at(point: _Point) -> int:
        seconds = (point.step - 1) / rate + min(SEEK_AHEAD, 0.5 / rate)
        if not isinstance(played, Video) or stop is None:
            return int(seconds * played.rate)
        if (frame := played.index_at(seconds)) < stop:
            return frame
        return stop - 1 + int((seconds - played.time_of(stop - 1)) * min(rate, played.rate))

    mark = None
    for frame, group in groupby(points, frame_at):
        if mark and not mark.continues and mark.frame + 1 < frame:
            yield blank._replace(frame=mark.frame + 1)
        same = list(group)
        given = any(point.given for point in same)
        mark = blank._replace(frame=frame, box=same[0].box, given=given, continues=same[-1].enabled)
        yield mark
    if mark and stop is not None and mark.frame + 1 < stop:
        yield (
            mark._replace(frame=stop - 1, given=False)
            if mark.continues
            else blank._replace(frame=mark.frame + 1, until=stop)
        )
