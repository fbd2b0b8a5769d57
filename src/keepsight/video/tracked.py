"""A frame with its results: what tracking gives, and what every writer takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from keepsight.result import Insight, TrackResult
from keepsight.video.source import Still


@dataclass(frozen=True, slots=True)
class TrackedFrame:
    """One frame's results, by id. The picture and the insights are there only if they were asked for."""

    index: int
    time: float
    results: Sequence[TrackResult]
    picture: Still | None = None
    insights: Mapping[int, Insight] = field(default_factory=dict)

    @property
    def shown(self) -> Still:
        """The picture. Raises a ValueError if it was not kept."""
        if self.picture is None:
            raise ValueError(f"frame {self.index} was tracked without keeping its picture")
        return self.picture
