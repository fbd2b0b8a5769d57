"""What is drawn in a labelling tool, and how it becomes a whole track or a set of keyframes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from keepsight.formats.native import NO_TIME
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.result import NO_BOX, TrackResult
from keepsight.spool import Spool


class Mark(NamedTuple):
    """One shape on one frame, in keepsight's frames and pixels. A target's marks come in frame order."""

    target: int | None  # None for a shape that belongs to no track
    label: str
    frame: int
    box: Box | None  # None: the target is absent from here to its next mark
    mask: Mask | None = None
    confidence: float = 1.0
    given: bool = True  # not interpolated by the tool
    continues: bool = False  # the tool interpolates from here to the target's next mark
    tracked: bool = False  # from a tracker, so an absence may be a loss
    until: int | None = None  # of an absence with no later mark: the first frame that the tool did not show

    def result(self) -> TrackResult:
        """This mark as a row of a track, with no time yet."""
        assert self.target is not None
        box, confidence = (self.box, self.confidence) if self.box else (NO_BOX, 0.0)
        place = self.frame, NO_TIME, self.target, self.label
        return TrackResult(box, confidence, bool(self.box), *place, self.given, mask=self.mask)


def identified(marks: Iterable[Mark], name: str, strict: bool) -> Iterator[Mark]:
    """The marks, with a target for each shape that belongs to no track.

    Shapes of one label are one target if no two share a frame. Otherwise each is a target of its own. With
    `strict`, that is allowed only if they are all on one frame, or an object would be tracked twice.
    """
    per_frame: defaultdict[str, Counter[int]] = defaultdict(Counter)
    highest = -1
    with closing(Spool[Mark]()) as loose:
        for mark in marks:
            if mark.target is None:
                loose.append(mark.label, mark)
                per_frame[mark.label][mark.frame] += 1
            else:
                highest = max(highest, mark.target)
                yield mark
        free = count(highest + 1)
        for label, frames in per_frame.items():
            ((frame, most),) = frames.most_common(1)
            if strict and most > 1 and len(frames) > 1:
                raise ValueError(
                    f"{name} has {most} shapes labelled {label!r} on frame {frame} and more on other frames, "
                    "and does not say which are the same object; export them as tracks, or group them"
                )
            shared = next(free) if most == 1 else None
            for mark in loose.items(label):
                yield mark._replace(target=next(free) if shared is None else shared)


def as_keyframes(marks: Iterable[Mark]) -> Iterator[TrackResult]:
    """The marks that a user gave. An absence gets a keyframe at each end, so that none of it is tracked."""
    latest: dict[int | None, Mark] = {}
    for mark in marks:
        before, latest[mark.target] = latest.get(mark.target), mark
        was_absent = before is not None and before.box is None
        if before and was_absent and mark.box and before.frame < mark.frame - 1:
            yield before._replace(frame=mark.frame - 1).result()
        if mark.given or was_absent:
            yield mark.result()


def filled_in(marks: Iterable[Mark], time_of: Callable[[int], float]) -> Iterator[TrackResult]:
    """What the tool shows on each frame: the marks, the boxes between them, and the absences."""
    latest: dict[int | None, tuple[Mark, TrackResult]] = {}
    angles: dict[int | None, float] = {}
    for mark in marks:
        result = mark.result()
        if mark.mask:
            mask = mark.mask.following(angles.get(mark.target))
            result, angles[mark.target] = replace(result, mask=mask), mask.angle
        if mark.target in latest:
            before, row = latest[mark.target]
            if before.box is None:
                yield from (replace(row, frame=n, keyframe=False) for n in range(row.frame + 1, mark.frame))
            elif before.continues:
                yield from _between(row, mark.box or before.box, mark.frame, time_of)
            if mark.box is None and mark.tracked:
                result = replace(result, box=row.box, keyframe=False)
        latest[mark.target] = mark, result
        yield result


def _between(
    first: TrackResult, last: Box, stop: int, time_of: Callable[[int], float]
) -> Iterator[TrackResult]:
    for frame in range(first.frame + 1, stop):
        start = time_of(first.frame)
        share = (time_of(frame) - start) / ((time_of(stop) - start) or 1)
        box = Box(*(a + (b - a) * share for a, b in zip(first.box, last, strict=True)))
        yield replace(
            first, box=box, frame=frame, keyframe=False, mask=first.mask if last == first.box else None
        )
