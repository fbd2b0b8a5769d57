"""What a tracker reports, and the keyframes that a user gives."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box
from keepsight.mask import Mask

NO_BOX = Box(0.0, 0.0, 0.0, 0.0)  # a result's box where the user says that the target is absent
MOST_KEYFRAMES = 200_000


@dataclass(frozen=True, slots=True)
class Result:
    """One frame's answer. `box` is always the best guess; `present` says whether to believe it.

    Attributes:
        box: x, y, width and height in pixels. It may reach outside the frame.
        confidence: From 0 to 1.
        present: False while the target is lost.
        mask: The target's pixels. It is None while the target is lost, and from a tracker without masks.
    """

    box: Box
    confidence: float
    present: bool
    mask: Mask | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class TrackResult(Result):
    """A result placed in a video. Its box is all zeros where the user marked the target absent.

    Attributes:
        frame: The frame's number, from 0.
        time: Seconds from the video's first frame.
        id: The target's number.
        label: The target's name, if it has one.
        keyframe: Whether the user gave this row.
    """

    frame: int
    time: float
    id: int = 0
    label: str = ""
    keyframe: bool = False


@dataclass(frozen=True, slots=True)
class Keyframe:
    """What a user says about one target on one frame.

    Attributes:
        frame: The frame's number, from 0.
        box: Where the target is, or None if it is absent.
        id: The target's number, from 0.
        label: The target's name. It need be given on only one of its keyframes.
    """

    frame: int
    box: Box | None
    id: int = 0
    label: str = ""

    def result(self, time: float, mask: Mask | None = None) -> TrackResult:
        """This keyframe as a row of a track, at `time` in seconds, with the mask of its box."""
        return TrackResult(
            self.box or NO_BOX,
            1.0 if self.box else 0.0,
            bool(self.box),
            self.frame,
            time,
            self.id,
            self.label,
            True,
            mask=mask if self.box else None,
        )


@dataclass(frozen=True)
class Heatmap:
    """Scores on a grid that is laid over part of a frame."""

    values: NDArray[np.float32]  # (rows, columns), about 0..1
    region: Box  # the part of the frame that it covers


@dataclass(frozen=True)
class Insight:
    """What a tracker saw in its latest frame, for drawing or study."""

    maps: dict[str, Heatmap] = field(default_factory=dict)
    parts: dict[str, list[Box]] = field(default_factory=dict)  # by role
    shape: Heatmap | None = None  # the chance that each place belongs to the target
