"""What every source of frames has in common."""

import logging
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from keepsight.features.picture import Picture, Pixels

LONGEST_SIDE = 16_384
MOST_PIXELS = 8192 * 8192
log = logging.getLogger("keepsight")


class DamagedImageError(ValueError):
    """An image file, or one page of it, cannot be decoded."""


class Still(Picture):
    """A picture that can also be shown whole."""

    @abstractmethod
    def rgb(self, size: tuple[int, int] | None = None) -> Pixels:
        """All of it, upright, as (height, width, 3); scaled to `size` = (width, height) if that is given."""


@dataclass(frozen=True, slots=True)
class VideoFrame:
    """A picture and its place in a video."""

    index: int  # from 0
    time: float  # seconds from the first frame
    picture: Still
    damaged: bool = False  # it could not be decoded, and `picture` is a neighbour's


Frames = Generator[VideoFrame, None, None]


class Source(ABC):
    """Frames in order. `size` is (width, height) as a player shows them. A `with` block closes it."""

    name: str
    size: tuple[int, int]
    rate: float  # frames a second, on average
    path: Path | None = None
    expected_count: int | None = None  # a cheap guess, for progress bars
    stretch: tuple[float, float] = (1.0, 1.0)  # shown size over stored size, where pixels are not square
    mirrored = (False, False)  # whether x and y run opposite to a tool that applies only FFmpeg's rotation
    dropped = 0  # live frames passed over because the consumer was busy

    @abstractmethod
    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        """Frames from `start` up to, but not including, `stop`."""

    @cached_property
    def problems(self) -> list[str]:
        """The warnings logged so far, such as that a frame is damaged or that the file is cut short."""
        return []

    @property
    def inputs(self) -> list[Path]:
        """What an output must never replace."""
        return [self.path] if self.path else []

    def close(self) -> None:  # noqa: B027 (most sources hold nothing open)
        """Release the camera, connection or file. A `Video` opens its file again if it is read later."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Video(Source):
    """A source in which any frame can be reached. Several threads may read it at once."""

    @abstractmethod
    def count(self, limit: int | None = None) -> int:
        """How many frames there are. It is cheaper with a `limit`, at which counting stops."""

    def __len__(self) -> int:
        return self.count()

    def __bool__(self) -> bool:
        return True  # without counting

    def time_of(self, index: int) -> float:
        """When that frame is shown, in seconds from the first."""
        return index / self.rate

    def index_at(self, seconds: float) -> int:
        """The frame on show at that time; the number of frames if the video has ended by then."""
        count = 1
        while self.time_of(count - 1) <= seconds and (more := self.count(2 * count)) > count:
            count = more
        if seconds >= self.time_of(count - 1) + 1 / self.rate:
            return count
        return bisect_right(range(count), seconds, key=self.time_of) - 1

    def check_index(self, index: int) -> None:
        """Raises a ValueError if there is no such frame."""
        if index < 0 or self.count(index + 1) <= index:
            raise ValueError(f"{self.name} has no frame {index}; its frames are 0 to {len(self) - 1}")

    def frame(self, index: int) -> VideoFrame:
        """One frame, counted from 0. Raises a ValueError if there is no such frame."""
        self.check_index(index)
        with closing(self.frames(index, index + 1)) as frames:
            return next(frames)

    def entry_before(self, index: int) -> int:
        """The frame at which decoding must begin in order to reach `index`."""
        return index

    def frames_backwards(self, start: int, stop: int) -> Frames:
        """The frames of `frames(start, stop)`, last first."""
        for index in reversed(range(start, self.count(stop))):
            yield from self.frames(index, index + 1)


class Reader:
    """Random access that carries on decoding, rather than seeks, where that is quicker. For one thread."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._frames: Frames | None = None
        self._latest: VideoFrame | None = None

    def read(self, index: int) -> VideoFrame:
        """The same as `Video.frame`."""
        self._video.check_index(index)
        frame, self._latest = self._latest, None  # stays None if decoding fails
        if not (self._frames and frame and self._video.entry_before(index) - 1 <= frame.index <= index):
            self.close()
            self._frames = self._video.frames(index)
            frame = next(self._frames)
        while frame.index < index:
            frame = next(self._frames)
        self._latest = frame
        return frame

    def close(self) -> None:
        """End the reading, but leave the video open."""
        if self._frames is not None:
            self._frames.close()
        self._frames = self._latest = None


def report(problems: list[str], message: str) -> None:
    """Log a warning, and add it to a source's `problems`."""
    problems.append(message)
    log.warning(message)


def check_size(size: tuple[int, int], name: str) -> tuple[int, int]:
    """`size`, as (width, height), if a frame may be that large. Raises a ValueError if not."""
    if max(size) > LONGEST_SIDE or size[0] * size[1] > MOST_PIXELS:
        raise ValueError(
            f"{name} is {size[0]} x {size[1]}; the limit is {LONGEST_SIDE} pixels a side "
            f"and {MOST_PIXELS // 10**6} million in all, so scale it down"
        )
    return size


def between(frames: Iterator[VideoFrame], start: int, stop: int | None) -> Frames:
    """The part of a one-way stream of frames that `Source.frames` is asked for."""
    for frame in frames:
        if frame.index >= start and (stop is None or frame.index < stop):
            yield frame
        if stop is not None and frame.index >= stop - 1:
            return
