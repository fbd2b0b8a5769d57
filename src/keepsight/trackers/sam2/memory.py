"""What SAM 2 remembers of one target. It keeps only what the model can still attend to, so it never grows."""

from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor


class Memory(NamedTuple):
    """One frame's entry."""

    features: Tensor | None  # (cells, 1, 64) bfloat16: the frame with its mask; None once it is too old
    pointer: Tensor  # (1, 1, 256): the object pointer, which is attended to for longer


@dataclass
class MemoryBank:
    """Memories by frame. Frames count from 0 in the order of tracking, whichever way the video runs.

    Attributes:
        feature_span: How many frames back the model attends to features.
        pointer_span: The same for object pointers.
        corrections: How many of the latest prompted frames are kept beside the first.
        latest: The newest frame's number.
        prompted: The frames on which a box was given: SAM 2's conditioning frames.
        recent: The frames before the next one.
    """

    feature_span: int
    pointer_span: int
    corrections: int
    latest: int = 0
    prompted: dict[int, Memory] = field(default_factory=dict)
    recent: dict[int, Memory] = field(default_factory=dict)

    def add(self, frame: int, memory: Memory, prompted: bool) -> None:
        """Store the next frame, or replace the latest one, and drop what the frame after it cannot use."""
        self.latest = frame
        self.recent.pop(frame, None)
        (self.prompted if prompted else self.recent)[frame] = memory
        for dropped in list(self.prompted)[1 : -self.corrections]:
            del self.prompted[dropped]
        self.recent = {
            each: kept if frame - each < self.feature_span else kept._replace(features=None)
            for each, kept in self.recent.items()
            if frame - each < max(self.feature_span, self.pointer_span)
        }
