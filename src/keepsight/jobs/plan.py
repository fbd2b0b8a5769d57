"""What a user asks to have tracked, and its check against the video."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from keepsight.files import AnyPath
from keepsight.formats.keyframes import read_keyframes
from keepsight.formats.typed import Moment, parse_box, parse_moment
from keepsight.geometry import BOX_FORM, checked_box
from keepsight.result import Keyframe
from keepsight.tracking.keyframes import checked_keyframes
from keepsight.tracking.smoothing import WIDEST_RADIUS, smoothed
from keepsight.tracking.spec import TrackerSpec
from keepsight.tracking.sweep import Schedule
from keepsight.video.source import Source, Video
from keepsight.video.tracked import TrackedFrame

AnyBox = Iterable[float] | str
TIME_SLACK = 0.0005  # seconds, so that a frame's time rounded to a millisecond still means that frame


class Request(NamedTuple):
    """The targets and the frames to track. The fields are those of `keepsight.track`."""

    boxes: Sequence[AnyBox] = ()
    labels: Sequence[str] = ()
    keyframes: AnyPath | Iterable[Keyframe] | None = None
    at: Moment | None = None
    start: Moment | None = None
    end: Moment | None = None
    smooth: int = 0

    @property
    def inputs(self) -> list[AnyPath]:
        """The files that it names."""
        return [self.keyframes] if isinstance(self.keyframes, str | os.PathLike) else []


@dataclass(frozen=True)
class Plan:
    """A request that has been checked against its source."""

    source: Source
    keyframes: list[Keyframe]
    start: int
    stop: int | None
    smooth: int

    @classmethod
    def make(cls, source: Source, request: Request) -> "Plan":
        """Raises a ValueError that names whatever in `request` does not fit `source`."""
        boxes, labels, keyframes, at, start, end, smooth = request
        if smooth not in range(WIDEST_RADIUS + 1):
            raise ValueError(f"smooth is {smooth!r}; expected 0 to {WIDEST_RADIUS} frames on each side")
        if len(labels) not in (0, 1, len(boxes)) or (not boxes and (labels or at is not None)):
            raise ValueError(
                "`label` and `at` describe boxes: give a box, and one label for all or one for each"
            )
        first = 0 if start is None else frame_number(source, start)
        stop = None if end is None else frame_number(source, end, may_exceed=True) + 1
        place = first if at is None else frame_number(source, at)
        if stop is not None and stop <= first:
            raise ValueError(f"the end, frame {stop - 1}, is before the start, frame {first}")
        if place < first or (stop is not None and place >= stop):
            raise ValueError(f"the box is on frame {place}, which is not between the start and the end")
        given = (
            read_keyframes(keyframes, source)
            if isinstance(keyframes, str | os.PathLike)
            else list(keyframes or ())
        )
        free_id = 1 + max((keyframe.id for keyframe in given), default=-1)
        for number, box in enumerate(boxes):
            checked = checked_box(parse_box(box) if isinstance(box, str) else box, source.size)
            given.append(
                Keyframe(place, checked, free_id + number, labels[number % len(labels)] if labels else "")
            )
        if not any(keyframe.box is not None for keyframe in given):
            raise ValueError(f"there is nothing to track; expected a box ({BOX_FORM}), or keyframes with one")
        return cls(source, checked_keyframes(given, source), first, stop, int(smooth))

    @cached_property
    def schedule(self) -> Schedule:
        """The sweeps that it takes."""
        return Schedule.of(self.source, self.keyframes, self.start, self.stop)

    def frames(
        self,
        spec: TrackerSpec,
        *,
        pictures: bool = False,
        insights: bool = False,
        on_step: Callable[[], object] = lambda: None,
    ) -> Generator[TrackedFrame, None, None]:
        """Track, and give each frame's results in order. The arguments are those of `Schedule.frames`."""
        tracked = self.schedule.frames(spec, pictures=pictures, insights=insights, on_step=on_step)
        with closing(tracked):
            reached = -1
            for frame in smoothed(tracked, self.smooth) if self.smooth else tracked:
                reached = frame.index
                yield frame
        wanted = max(self.keyframes[-1].frame, self.start)
        if reached < (wanted if self.stop is None else min(wanted, self.stop - 1)):
            raise ValueError(f"{self.source.name} ended before frame {wanted}")


def frame_number(source: Source, moment: Moment, may_exceed: bool = False) -> int:
    """The frame that a number or a time means."""
    parsed = parse_moment(moment)
    if isinstance(parsed, int):
        index = parsed
    else:
        seconds = parsed.total_seconds() + TIME_SLACK
        index = source.index_at(seconds) if isinstance(source, Video) else int(seconds * source.rate)
    if isinstance(source, Video) and not may_exceed and source.count(index + 1) <= index:
        last = len(source) - 1
        raise ValueError(
            f"{moment} is past the end of {source.name}, "
            f"whose last frame is {last}, at {source.time_of(last):.3f}s"
        )
    return index
