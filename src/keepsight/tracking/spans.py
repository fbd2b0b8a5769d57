"""The stretches between a target's keyframes. Each is tracked on its own, from each end that has a box."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from keepsight.geometry import Box
from keepsight.result import Keyframe


@dataclass(frozen=True, slots=True)
class Span:
    """Frames `start` up to `stop`. With one video and tracker, equal spans give equal results."""

    id: int
    start: int
    stop: int
    before: Box | None  # the box on frame start - 1
    after: Box | None  # the box on frame stop

    @property
    def steps(self) -> int:
        """How many results `track_span` yields."""
        return (self.stop - self.start) * (2 if self.before and self.after else 1)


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
    return [
        Span(target, left + 1, right, before, after)
        for target, marks in targets.items()
        for (left, before), (right, after) in pairwise([(start - 1, None), *marks, (stop, None)])
        if max(left + 1, start) < min(right, stop)
    ]


def overlapping(todo: list[Span]) -> Iterator[list[Span]]:
    """Groups of spans that share frames, in order."""
    group: list[Span] = []
    reach = 0
    for span in sorted(todo, key=lambda span: span.start):
        if group and span.start >= reach:
            yield group
            group = []
        group.append(span)
        reach = max(reach, span.stop)
    if group:
        yield group
