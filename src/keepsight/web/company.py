"""What a backward job is told of targets that are tracked forwards only, and what decides their boxes."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from keepsight.tracking.spans import Group, Span, Tracklet, companions, groups


class Companion(NamedTuple):
    """With one tracker, equal companions have equal boxes."""

    tracklet: Tracklet  # cut off after the last frame that is needed
    history: bytes  # a hash of all that happens in its own group up to there


Company = tuple[Companion, ...]


def groups_with_company(spans: Sequence[Span]) -> Iterator[tuple[Group, Company]]:
    """Every forward group, which has no company, and then every backward one."""
    histories = {}
    for group in groups(filter(None, (span.forward for span in spans))):
        history = _History(group)
        histories.update({(each.id, each.origin): history for each in group})
        yield group, ()
    backward = list(groups(filter(None, (span.backward for span in spans))))
    for group, ways in zip(backward, companions(backward, spans), strict=True):
        yield group, tuple(Companion(way, histories[way.id, way.origin].before(way.last)) for way in ways)


class _History:
    """The starts and ends of a forward group's tracklets, as a chain of hashes."""

    def __init__(self, group: Group) -> None:
        starts = [(each.origin, each.id, repr((each.box, each.earlier))) for each in group]
        events = sorted([*starts, *((each.last, each.id, "ends") for each in group)])
        self._frames, self._hashes = [frame for frame, _, _ in events], [b""]
        for event in events:
            self._hashes.append(hashlib.sha256(self._hashes[-1] + repr(event).encode()).digest())

    def before(self, frame: int) -> bytes:
        return self._hashes[bisect_left(self._frames, frame)]
