"""What a tracker reports, and the keyframes that a user gives."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box

NO_BOX = Box(0.0, 0.0, 0.0, 0.0)  # a result's box where the user says that the target is absent
MOST_KEYFRAMES = 200_000


@dataclass(frozen=True, slots=True)
class Result:
    """One frame's answer. `box` is always the best guess; `present` says whether to believe it."""

    box: Box
    confidence: float  # 0..1
    present: bool


@dataclass(frozen=True, slots=True)
class TrackResult(Result):
    """A result placed in a video."""

    frame: int  # from 0
    time: float  # seconds from the first frame
    id: int = 0
    label: str = ""
    keyframe: bool = False  # the user gave this row


@dataclass(frozen=True, slots=True)
class Keyframe:
    """Where target `id` is on `frame`. No box means that it is absent."""

    frame: int
    box: Box | None
    id: int = 0
    label: str = ""

    def result(self, time: float) -> TrackResult:
        return TrackResult(
            self.box or NO_BOX,
            1.0 if self.box else 0.0,
            bool(self.box),
            self.frame,
            time,
            self.id,
            self.label,
            True,
        )


@dataclass(frozen=True)
class Heatmap:
    values: NDArray[np.float32]  # (rows, columns), about 0..1
    region: Box  # the part of the frame that it covers


@dataclass(frozen=True)
class Insight:
    """What a tracker saw in its latest frame, for drawing or study."""

    maps: dict[str, Heatmap] = field(default_factory=dict)
    parts: dict[str, list[Box]] = field(default_factory=dict)  # by role
    shape: Heatmap | None = None  # the chance that each place belongs to the target
