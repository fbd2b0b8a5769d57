"""Each target's results as arrays over a range of frames, for the renderings that must look ahead."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.result import TrackResult
from keepsight.video.source import Video

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Check(NamedTuple):
    """Frames `first` to `last` of the source, which a person should look at in the rendered video.

    `id` is the target's, or None if the `reason` concerns the whole picture.
    """

    id: int | None
    first: int
    last: int
    reason: str

    def text(self) -> str:
        """The line that the command prints."""
        target = "" if self.id is None else f"target {self.id}, "
        frames = f"frame {self.first}" if self.first == self.last else f"frames {self.first}-{self.last}"
        return f"check {target}{frames}: {self.reason}"


@dataclass(frozen=True)
class Trajectory:
    """One target. Every array has a row for each of `frames`, which is zero where the track has none."""

    id: int
    frames: range
    times: Floats  # seconds
    corners: Floats  # (frames, 4): left, top, right, bottom of the box, and of the mask if there is one
    confidence: Floats
    present: Flags
    keyframe: Flags
    has_row: Flags

    @property
    def has_box(self) -> Flags:
        """Where there is at least a best guess."""
        return np.asarray((self.sizes > 0).all(1))

    @property
    def sizes(self) -> Floats:
        """(frames, 2) width and height."""
        return self.corners[:, 2:] - self.corners[:, :2]

    @property
    def centers(self) -> Floats:
        """(frames, 2) x and y."""
        return (self.corners[:, :2] + self.corners[:, 2:]) / 2

    @property
    def steps(self) -> Floats:
        """(frames - 1,) pixels from each centre to the next."""
        return np.asarray(np.hypot(*np.diff(self.centers, axis=0).T))

    def checks(self, where: Flags, reason: str) -> list[Check]:
        """One for each unbroken run of frames."""
        return [
            Check(self.id, self.frames[run.start], self.frames[run.stop - 1], reason) for run in runs(where)
        ]


def trajectories(results: Iterable[TrackResult], video: Video, frames: range) -> list[Trajectory]:
    """By id, over `frames`, which hold every result's frame."""
    times = np.fromiter(map(video.time_of, frames), float)
    found: defaultdict[int, array[float]] = defaultdict(lambda: array("d"))
    for result in results:
        flags = result.present and result.box.area > 0, result.keyframe, True
        corners = result.box.corners
        if result.mask:
            edges = np.array([corners, result.mask.bounds])
            corners = (*edges[:, :2].min(0), *edges[:, 2:].max(0))
        found[result.id].extend((result.frame - frames.start, *corners, result.confidence, *flags))
    made = []
    for target in sorted(found):
        rows, table = np.array(found.pop(target)).reshape(-1, 9), np.zeros((len(frames), 8))
        if not np.isfinite(rows).all():
            raise ValueError(f"target {target} has a box or a confidence that is not a finite number")
        table[rows[:, 0].astype(int)] = rows[:, 1:]
        made.append(Trajectory(target, frames, times, table[:, :4], table[:, 4], *(table[:, 5:].T > 0)))
    return made


def runs(flags: Flags) -> list[slice]:
    """The unbroken stretches that are true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [slice(start, stop) for start, stop in edges.tolist()]


def interpolated(times: Floats, known_times: Floats, known: Floats) -> Floats:
    """(times, columns): straight lines between the `known` rows, and the nearest one beyond them."""
    return np.column_stack([np.interp(times, known_times, column) for column in known.T])
