"""One span's merged results, from as much as its two directions have tracked."""

from collections.abc import Sequence

from keepsight.mask import Mask
from keepsight.tracking.merge import UNCERTAINTY, Estimate, Table, merged, merged_tables, misses, result_in
from keepsight.tracking.review import Doubt
from keepsight.tracking.spans import Span
from keepsight.web.mask_store import MaskTable


class SpanTrack:
    """A view of the estimates in the jobs that track a span.

    Args:
        span: The frames.
        forward, backward: Its tracklets' tables, in the order of tracking, where it has them.
        masks: The masks that go with those two, where there are any.
    """

    def __init__(
        self, span: Span, forward: Table | None, backward: Table | None, masks: Sequence[MaskTable | None]
    ) -> None:
        self.span, self._tables, self._masks = span, (forward, backward), masks
        self.doubts: list[Doubt] = []
        self.next_review = 0.0  # the monotonic time from which `doubts` is due to be listed again
        self._missed = False
        self.check_arrivals()

    def is_from(self, forward: Table | None, backward: Table | None) -> bool:
        """Whether it views these very tables."""
        return self._tables[0] is forward and self._tables[1] is backward

    def check_arrivals(self) -> None:
        """See whether a track has ended far from its keyframe. Call this when one ends."""
        ends = zip(self._tables, (self.span.after, self.span.before), strict=True)
        self._missed = any(
            goal and table is not None and misses(result_in(table[-1]), goal) for table, goal in ends
        )

    def merged(self, start: int, stop: int) -> Table:
        """The estimates on frames `start` up to `stop`. The span must have a box at one end at least."""
        (forward, backward), span = self._tables, self.span
        there = None if forward is None else forward[start - span.start : stop - span.start]
        back = None if backward is None else backward[span.stop - stop : span.stop - start][::-1]
        tables = [table for table in (there, back) if table is not None]
        return tables[0] if len(tables) == 1 else merged_tables(tables[0], tables[1], self._missed)

    def mask(self, frame: int) -> Mask | None:
        """The mask that goes with the merged estimate on `frame`."""
        places = frame - self.span.start, self.span.stop - 1 - frame
        forward, backward = (
            Estimate(result_in(table[place], masks.get(frame)), table[place, UNCERTAINTY])
            if table is not None and masks and table[place, UNCERTAINTY]
            else None
            for table, masks, place in zip(self._tables, self._masks, places, strict=True)
        )
        return merged(forward, backward).result.mask
