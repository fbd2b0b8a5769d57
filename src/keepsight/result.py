"""What a tracker reports."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box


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
