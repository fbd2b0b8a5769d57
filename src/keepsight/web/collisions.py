"""The frames on which a target lies on another, kept up to date at a cost that follows the changes."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from keepsight.tracking.review import Doubt, on_one_object
from keepsight.web.rows import KEYFRAME, KIND, PRESENT, Rows

BLOCK_PAIRS = 2**18  # of boxes that are compared at once
MOST_BLOCKS = 32  # for one report; with hundreds of targets, a large change is caught up with over several


class Collisions:
    """Finds in the targets' rows what `Review` finds by comparing the results of each frame."""

    def __init__(self) -> None:
        self._revision = 0
        self._due = np.empty(0, np.intp)  # the frames that have yet to be compared
        self._shared: dict[int, NDArray[np.bool_]] = {}  # by id, for each frame

    def doubts(self, rows: Mapping[int, Rows], revision: int) -> Iterator[Doubt]:
        """Each run of frames on which a target is tracked onto another. `revision` is that of `rows`."""
        if revision != self._revision:
            self._note_changes(rows)
            self._revision = revision
        self._compare(rows)
        for target, shared in self._shared.items():
            if shared.any():
                edges = np.flatnonzero(np.diff(shared, prepend=False, append=False)).reshape(-1, 2)
                yield from (Doubt(target, start, stop - 1) for start, stop in edges.tolist())

    def _note_changes(self, rows: Mapping[int, Rows]) -> None:
        """A frame is compared again if it has a new box, or if it had a collision that may be over."""
        if not rows:
            self._shared, self._due = {}, self._due[:0]
            return
        length = len(next(iter(rows.values())).values)
        changed, new_box, collided = np.zeros((3, length), bool)
        for target, shared in self._shared.items():
            collided |= shared
            changed |= target not in rows
        for each in rows.values():
            recent = each.changed_after(self._revision)
            changed |= recent
            new_box[recent] |= _has_box(each.values[recent])
        self._shared = {target: self._shared.get(target, np.zeros(length, bool)) for target in rows}
        self._due = np.union1d(self._due, np.flatnonzero(new_box | (changed & collided)))

    def _compare(self, rows: Mapping[int, Rows]) -> None:
        step = max(BLOCK_PAIRS // max(len(rows), 1) ** 2, 1)
        due, self._due = np.split(self._due, [MOST_BLOCKS * step])
        for frames in (due[start : start + step] for start in range(0, len(due), step)):
            values = np.stack([each.values[frames] for each in rows.values()], axis=1)
            found = on_one_object(values[..., :4] * _has_box(values)[..., None]) & (
                values[..., KIND] == PRESENT
            )
            for shared, column in zip(self._shared.values(), found.T, strict=True):
                shared[frames] = column


def _has_box(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.isin(values[..., KIND], (PRESENT, KEYFRAME))
