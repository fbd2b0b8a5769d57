"""One target's results as an array, with a note of which rows the browser has yet to see."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box
from keepsight.result import TrackResult
from keepsight.tracking import merge
from keepsight.video.source import Video

# A row is x, y, width, height, confidence and one of these kinds; static/state.js has the same list.
UNTRACKED, PRESENT, LOST, KEYFRAME, ABSENT = range(5)
CONFIDENCE, KIND, COLUMNS = 4, 5, 6
BLOCK = 1024  # rows turned into objects at once


class Rows:
    """`values` has one row for each frame, and each row has the revision at which it last changed."""

    def __init__(self, frames: int) -> None:
        self.values = np.zeros((frames, COLUMNS))  # 64-bit, so that an export equals the command's
        self._revisions = np.zeros(frames, np.uint32)

    def put(self, result: TrackResult, revision: int) -> None:
        """Set the row of the result's frame."""
        kind = ((LOST, PRESENT), (ABSENT, KEYFRAME))[result.keyframe][bool(result.present)]
        self.values[result.frame] = *result.box, result.confidence, kind
        self._revisions[result.frame] = revision

    def fill(self, start: int, estimates: merge.Table, revision: int) -> None:
        """Set the rows from frame `start` on. A frame with no estimate becomes untracked."""
        kinds = np.where(estimates[:, merge.PRESENT], PRESENT, LOST)
        kinds[estimates[:, merge.UNCERTAINTY] == 0] = UNTRACKED
        self._set(start, np.column_stack([estimates[:, :KIND], kinds]), revision)

    def clear(self, start: int, stop: int, revision: int) -> None:
        """Set the rows from `start` up to `stop` as those of a span with no box at either end."""
        self._set(start, np.tile([0, 0, 0, 0, 0, LOST], (stop - start, 1)), revision)

    def _set(self, start: int, values: NDArray[np.float64], revision: int) -> None:
        place = slice(start, start + len(values))
        self.values[place], self._revisions[place] = values, revision

    def changed_after(self, revision: int) -> NDArray[np.bool_]:
        """Which rows have been set since that revision."""
        return self._revisions > revision

    def changes(self, since: int) -> dict[str, Any] | None:
        """The run of rows that covers all changes after revision `since`, as base64 of 32-bit floats."""
        changed = np.flatnonzero(self.changed_after(since))
        if not changed.size:
            return None
        rows = self.values[changed[0] : changed[-1] + 1].astype("<f4")
        return {"first": int(changed[0]), "rows": base64.b64encode(rows.tobytes()).decode()}


def results_of(
    values: NDArray[np.float64], video: Video, first: int, target: int, label: str = ""
) -> Iterator[TrackResult]:
    """The tracked rows of `values`, which begins at frame `first`."""
    for start in range(0, len(values), BLOCK):
        for frame, (*box, confidence, kind) in enumerate(
            values[start : start + BLOCK].tolist(), first + start
        ):
            if kind != UNTRACKED:
                present, given = kind in (PRESENT, KEYFRAME), kind in (KEYFRAME, ABSENT)
                yield TrackResult(
                    Box(*box), confidence, present, frame, video.time_of(frame), target, label, given
                )
