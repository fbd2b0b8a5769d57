"""The stretches between a target's keyframes, and which of them must be tracked together."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from keepsight.geometry import Box
from keepsight.result import Keyframe

MOST_NEIGHBOURS = 3  # further keyframes that tell a tracker how its target is moving
NEIGHBOUR_GAP = 3  # frames from one such keyframe to the next, at most

Path = tuple[tuple[int, Box], ...]  # frames and boxes that lead up to a keyframe, the farthest first


class Tracklet(NamedTuple):
    """One tracker's way through one span, in one direction."""

    id: int
    origin: int  # the keyframe that it starts on
    box: Box
    earlier: Path
    last: int  # the last frame that it sees: the span's, or the keyframe beyond if that has a box

    @property
    def direction(self) -> int:
        """1 for forwards, and -1 for backwards."""
        return 1 if self.last > self.origin else -1

    @property
    def frames(self) -> range:
        """Those that it has a result for, in the order of tracking."""
        return range(self.origin + self.direction, self.last + self.direction, self.direction)


Group = tuple[Tracklet, ...]  # of one direction, in the order in which they start


@dataclass(frozen=True, slots=True)
class Span:
    """Frames `start` up to `stop` of one target, which are tracked from each end that has a box.

    With one video and tracker, equal spans give equal results when each is tracked alone.
    """

    id: int
    start: int
    stop: int
    before: Box | None  # the box on frame start - 1
    after: Box | None  # the box on frame stop
    leading: Path = ()  # the keyframes just before `before`
    trailing: Path = ()  # those just after `after`

    @property
    def steps(self) -> int:
        """How many results `track_span` yields."""
        return (self.stop - self.start) * (2 if self.before and self.after else 1)

    @property
    def forward(self) -> Tracklet | None:
        """The way from the box before it, if there is one."""
        last = self.stop if self.after else self.stop - 1
        return Tracklet(self.id, self.start - 1, self.before, self.leading, last) if self.before else None

    @property
    def backward(self) -> Tracklet | None:
        """The way from the box after it, if there is one."""
        last = self.start - 1 if self.before else self.start
        return Tracklet(self.id, self.stop, self.after, self.trailing, last) if self.after else None


def spans(keyframes: Iterable[Keyframe], stop: int, start: int = 0) -> list[Span]:
    """The spans that, with the keyframes, cover frames `start` up to `stop` for every target.

    A span between two keyframes is kept whole, so that its results do not depend on the range asked for.

    Args:
        keyframes: Those of every target, in any order.
        stop: The frame after the last one to cover, such as the video's length.
        start: The first frame to cover.

    Returns:
        The spans, in order of target and frame.
    """
    targets: defaultdict[int, list[tuple[int, Box | None]]] = defaultdict(list)
    for keyframe in sorted(keyframes, key=lambda keyframe: (keyframe.id, keyframe.frame)):
        targets[keyframe.id].append((keyframe.frame, keyframe.box))
    found = []
    for target, marks in targets.items():
        ends = pairwise([(start - 1, None), *marks, (stop, None)])
        for place, ((left, before), (right, after)) in enumerate(ends):  # marks[place] is the right end
            if max(left + 1, start) < min(right, stop):
                leading = _path(marks[max(place - 1 - MOST_NEIGHBOURS, 0) : place][::-1])
                trailing = _path(marks[place : place + 1 + MOST_NEIGHBOURS])
                found.append(Span(target, left + 1, right, before, after, leading, trailing))
    return found


def groups(tracklets: Iterable[Tracklet]) -> Iterator[Group]:
    """Tracklets of one direction, split wherever no tracker runs across. No group affects another."""
    group: list[Tracklet] = []
    reach = 0
    for each in sorted(tracklets, key=lambda each: (each.origin * each.direction, each.id)):
        if group and each.origin * each.direction >= reach:
            yield tuple(group)
            group = []
        reach = max(reach, each.last * each.direction) if group else each.last * each.direction
        group.append(each)
    if group:
        yield tuple(group)


def companions(backward: Sequence[Group], every_span: Iterable[Span]) -> list[list[Tracklet]]:
    """For each backward group, the targets that are tracked only forwards through some of its frames.

    The group's trackers are told where those are, so it must wait for them. Any other target is in the group.

    Args:
        backward: All the backward groups, as `groups` lists them: the latest first.
        every_span: Of all targets.

    Returns:
        A list of forward tracklets for each group. Each is cut off before the group's first keyframe.
    """
    ends = [-min(each.last for each in group) for group in backward]
    found: list[list[Tracklet]] = [[] for _ in backward]
    for way in filter(None, (span.forward for span in every_span if not span.after)):
        for place in range(bisect_left(ends, -way.last), len(backward)):
            if (last := min(way.last, backward[place][0].origin - 1)) <= way.origin:
                break
            found[place].append(way._replace(last=last))
    return found


def _path(marks: Sequence[tuple[int, Box | None]]) -> Path:
    """The boxes that lead up to the first of `marks`, which are in order of distance from it."""
    path = []
    for (near, near_box), (far, box) in pairwise(marks):
        if near_box is None or box is None or abs(far - near) > NEIGHBOUR_GAP:
            break
        path.append((far, box))
    return tuple(reversed(path))
