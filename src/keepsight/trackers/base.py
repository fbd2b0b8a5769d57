"""What every tracker has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, ClassVar, Generic, TypeVar

from keepsight.features.model import Model, Steps, run_together
from keepsight.features.picture import COLOR_ORDERS, Frame, Picture, as_picture
from keepsight.geometry import Box, checked_box
from keepsight.result import Insight, Result

Settings = TypeVar("Settings")


class Tracker(ABC, Generic[Settings]):
    """Follows one target. A subclass sees only checked pictures and boxes, and holds no shared weights."""

    name: ClassVar[str]
    presets: ClassVar[Mapping[str, Any]]  # frozen settings by name; "default" is one

    def __init__(self, settings: Settings, model: Model, color: str = "rgb") -> None:
        if color not in COLOR_ORDERS:
            raise ValueError(f"unknown color order {color!r}; expected 'rgb' or 'bgr'")
        self.settings = settings
        self.model = model
        self.color = color
        self._frame_size: tuple[int, int] | None = None

    def init(self, frame: Frame, box: Iterable[float]) -> None:
        """Start on the target in `box`, forgetting any earlier one."""
        picture = as_picture(frame, self.color)
        run_together([self._start(picture, checked_box(box, picture.size))])
        self._frame_size = picture.size

    def update(self, frame: Frame) -> Result:
        """Find the target in the next frame."""
        return update_all([self], frame)[0]

    def correct(self, frame: Frame, box: Iterable[float]) -> None:
        """Take `box` as the truth in `frame`, and keep what was learned."""
        picture = self._next_picture(frame)
        run_together([self._correct(picture, checked_box(box, picture.size))])

    @abstractmethod
    def insight(self) -> Insight:
        """What the latest `update` saw."""

    @abstractmethod
    def _start(self, picture: Picture, box: Box) -> Steps[None]: ...

    @abstractmethod
    def _follow(self, picture: Picture) -> Steps[Result]: ...

    @abstractmethod
    def _correct(self, picture: Picture, box: Box) -> Steps[None]: ...

    def _next_picture(self, frame: Frame) -> Picture:
        if self._frame_size is None:
            raise ValueError("the tracker has no target yet; call init(frame, box) first")
        picture = as_picture(frame, self.color)
        if picture.size != self._frame_size:
            raise ValueError(
                "the frame is {} x {} but the first was {} x {}; resize it, or call init again".format(
                    *picture.size, *self._frame_size
                )
            )
        return picture


def update_all(trackers: Sequence[Tracker[Any]], frame: Frame, pool: Executor | None = None) -> list[Result]:
    """`update` for several trackers on one frame. Their networks run as one batch, or on `pool`."""
    return run_together([tracker._follow(tracker._next_picture(frame)) for tracker in trackers], pool)
