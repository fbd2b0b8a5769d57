"""One target's footage with its ground truth, and a set of them."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from keepsight.evaluation.regions import Flags, Floats, as_boxes, has_area
from keepsight.features.picture import Pixels
from keepsight.formats.benchmark import Region
from keepsight.mask import Mask
from keepsight.video import DEFAULT_RATE, Video, open_video
from keepsight.video.images import ImageFolder


class Frames(Protocol):
    """RGB frames in order: files that are decoded as they are read, a list of arrays, a memory map."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...


class Masks(Protocol):
    """One target's true masks in order: images that are decoded as they are read, or a list."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Mask]: ...


@dataclass(frozen=True)
class FileFrames:
    """Names stored frames, and decodes them through a `Video` each time they are read, in any process.

    Attributes:
        paths: Every file that the frames come from.
        source: What `open_video` opens. Without it, each of `paths` is one frame, whose EXIF orientation is
            ignored: that is how the benchmarks were annotated.
    """

    paths: tuple[Path, ...]
    source: Path | None = None

    def open(self) -> Video:
        """The frames as a video. Close it after use."""
        if self.source is not None:
            return open_video(self.source)
        return ImageFolder(self.paths[0].parent, DEFAULT_RATE, self.paths, upright=False)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Pixels]:
        with self.open() as video:
            for frame in video.frames():
                if frame.damaged:
                    name = f"frame {frame.index} of {self.source}" if self.source else self.paths[frame.index]
                    raise ValueError(f"{name} cannot be decoded")
                yield frame.picture.rgb()

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        with self.open() as video:
            return video.size

    @cached_property
    def _count(self) -> int:
        if self.source is None:
            return len(self.paths)
        with self.open() as video:
            return len(video)


@dataclass(frozen=True, eq=False)
class Scene:
    """A video that the targets of several sequences share.

    Attributes:
        name: Unique in its data set.
        frames: All of its RGB frames, if there are any.
    """

    name: str
    frames: Frames | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Sequence:
    """One target's footage and ground truth.

    Attributes:
        name: Unique in its data set.
        truth: For each frame, a box (x, y, width, height) or a polygon's four corners, in 0-based pixels.
            Four NaNs mark the target absent.
        frames: RGB frames in order. Without them, result files can still be scored.
        size: A frame's width and height in pixels. The default is that of the first frame.
        attributes: Labels of the whole sequence, such as OTB's.
        tags: For each label of single frames, such as VOT's, which frames have it.
        scene: The video that this target shares with others, if it does.
        start: The number of this sequence's first frame in that video, from 0.
        masks: The target's true `Mask` on each frame, if they are known. An absent target's is empty.

    Raises:
        ValueError: If the first frame has no box, or the frames, boxes and masks differ in number.
    """

    name: str
    truth: list[Region] = field(repr=False)
    frames: Frames | None = field(default=None, repr=False)
    size: tuple[int, int] | None = None
    attributes: frozenset[str] = frozenset()
    tags: Mapping[str, Flags] = field(default_factory=dict, repr=False)
    scene: Scene | None = None
    start: int = 0
    masks: Masks | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.frames is not None and len(self.frames) != len(self):
            raise ValueError(f"{self.name} has {len(self)} boxes for {len(self.frames)} frames")
        if self.masks is not None and len(self.masks) != len(self):
            raise ValueError(f"{self.name} has {len(self)} boxes for {len(self.masks)} masks")
        if not self.visible[:1].any():
            raise ValueError(f"{self.name} has no box for its first frame")

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def video(self) -> str:
        """The name of its scene, or its own if it has the video to itself."""
        return self.scene.name if self.scene else self.name

    @cached_property
    def boxes(self) -> Floats:
        """(frames, 4): the bounds of the ground truth."""
        return as_boxes(self.truth)

    @cached_property
    def visible(self) -> Flags:
        """Which frames have a true box."""
        return has_area(self.boxes)

    def frame_size(self) -> tuple[int, int]:
        """Width and height in pixels. With neither `size` nor `frames`, it is a ValueError."""
        if self.size is not None:
            return self.size
        if self.frames is None:
            raise ValueError(f"{self.name} has no frames, and this protocol needs their size")
        height, width = np.shape(next(iter(self.frames)))[:2]
        return width, height

    def with_frames(self, frames: Frames) -> Self:
        """The same sequence on frames that are already decoded."""
        return replace(self, frames=frames)

    def decoded(self) -> Self:
        """The same sequence with its frames in memory, for running it many times."""
        return self if self.frames is None else self.with_frames(list(self.frames))

    def digest(self) -> str:
        """Changes when the ground truth or a frame does. Files are known by their path, size and date."""
        digest = hashlib.sha256(repr((self.start, self.truth)).encode())
        if paths := getattr(self.frames, "paths", None):
            for path in paths:
                status = path.stat()
                digest.update(repr((str(path), status.st_size, status.st_mtime_ns)).encode())
        elif self.frames is not None:
            for frame in self.frames:
                digest.update(np.ascontiguousarray(frame).data)
        return digest.hexdigest()


@dataclass(frozen=True)
class Dataset:
    """Sequences that are scored together. Iterate over it, or index it by a sequence's name.

    Attributes:
        name: Its label, and the name of its folder of results.
        sequences: Those that could be read.
        layout: The benchmark. It decides where result files go, where their pixels count from, and the
            details of scoring in which toolkits differ.
        protocol: `one-pass`, `resets`, `long-term` or `multi-target`.
        broken: What is wrong with each unreadable sequence, by its name.
        eao_lengths: The least and the greatest length, in frames, that expected average overlap covers.
        recovery_from: The first frame that recovery counts, or None to count from each return.
    """

    name: str
    sequences: tuple[Sequence, ...]
    layout: str = "own"
    protocol: str = "one-pass"
    broken: Mapping[str, str] = field(default_factory=dict)
    eao_lengths: tuple[int, int] = (100, 356)
    recovery_from: int | None = None

    def __len__(self) -> int:
        return len(self.sequences)

    def __iter__(self) -> Iterator[Sequence]:
        return iter(self.sequences)

    def __getitem__(self, name: str) -> Sequence:
        if problem := next(iter(self.only([name]).broken.values()), None):
            raise ValueError(problem)
        first, *others = self.only([name]).sequences
        if others:
            raise ValueError(f"{name} has several targets; expected one of them, such as {first.name}")
        return first

    def only(self, names: Iterable[str]) -> Self:
        """The named sequences, in any letter case. A scene's name stands for all of its targets."""
        wanted = {name.strip().casefold(): name for name in names}
        known = [*dict.fromkeys([*(s.video for s in self), *(s.name for s in self), *self.broken])]
        if unknown := wanted.keys() - {name.casefold() for name in known}:
            shown = ", ".join(known[:40]) + (", ..." if known[40:] else "")
            raise ValueError(f"{self.name} has no sequence {wanted[min(unknown)]!r}; expected one of {shown}")
        return replace(
            self,
            sequences=tuple(s for s in self if wanted.keys() & {s.name.casefold(), s.video.casefold()}),
            broken={name: problem for name, problem in self.broken.items() if name.casefold() in wanted},
        )

    def decoded(self) -> Self:
        """The same data set with all its frames in memory."""
        return replace(self, sequences=tuple(sequence.decoded() for sequence in self))
