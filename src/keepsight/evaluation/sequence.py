"""One target's footage with its ground truth, and a set of them."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keepsight.evaluation.regions import Flags, Floats, as_boxes, has_area
from keepsight.formats.benchmark import Region


class Frames(Protocol):
    """RGB frames in order: files that are decoded as they are read, a list of arrays, a memory map."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...


def read_image(path: Path) -> NDArray[np.uint8]:
    """As stored, whatever its EXIF orientation: that is how the benchmarks were annotated."""
    try:
        with Image.open(path) as image:
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except OSError as error:
        raise ValueError(f"{path} cannot be decoded: {error}") from error


@dataclass(frozen=True)
class ImageFiles:
    paths: tuple[Path, ...]

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return map(read_image, self.paths)

    @property
    def size(self) -> tuple[int, int]:
        with Image.open(self.paths[0]) as image:
            return image.size


@dataclass(frozen=True, eq=False)
class Sequence:
    name: str
    truth: list[Region] = field(repr=False)  # 0-based; NaN while the target is absent
    frames: Frames | None = field(default=None, repr=False)  # None: result files can still be scored
    size: tuple[int, int] | None = None  # of a frame: width, height
    attributes: frozenset[str] = frozenset()  # of the whole sequence
    tags: Mapping[str, Flags] = field(default_factory=dict, repr=False)  # of single frames

    def __post_init__(self) -> None:
        if self.frames is not None and len(self.frames) != len(self):
            raise ValueError(f"{self.name} has {len(self)} boxes for {len(self.frames)} frames")
        if not self.visible[:1].any():
            raise ValueError(f"{self.name} has no box for its first frame")

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def boxes(self) -> Floats:
        """(frames, 4): the bounds of the ground truth."""
        return as_boxes(self.truth)

    @cached_property
    def visible(self) -> Flags:
        return has_area(self.boxes)

    def frame_size(self) -> tuple[int, int]:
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
        digest = hashlib.sha256(repr(self.truth).encode())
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
    name: str
    sequences: tuple[Sequence, ...]
    layout: str = "own"  # decides where result files go, and where their pixels count from
    protocol: str = "one-pass"
    broken: Mapping[str, str] = field(default_factory=dict)  # what is wrong with each unreadable sequence
    eao_lengths: tuple[int, int] = (100, 356)  # frames
    recovery_from: int | None = None  # the first frame that recovery counts; None counts from each return

    def __len__(self) -> int:
        return len(self.sequences)

    def __iter__(self) -> Iterator[Sequence]:
        return iter(self.sequences)

    def __getitem__(self, name: str) -> Sequence:
        if problem := next(iter(self.only([name]).broken.values()), None):
            raise ValueError(problem)
        return self.only([name]).sequences[0]

    def only(self, names: Iterable[str]) -> Self:
        """The named sequences, in any letter case."""
        wanted = {name.strip().casefold(): name for name in names}
        known = [sequence.name for sequence in self] + list(self.broken)
        if unknown := wanted.keys() - {name.casefold() for name in known}:
            shown = ", ".join(known[:40]) + (", ..." if known[40:] else "")
            raise ValueError(f"{self.name} has no sequence {wanted[min(unknown)]!r}; expected one of {shown}")
        return replace(
            self,
            sequences=tuple(sequence for sequence in self if sequence.name.casefold() in wanted),
            broken={name: problem for name, problem in self.broken.items() if name.casefold() in wanted},
        )

    def decoded(self) -> Self:
        return replace(self, sequences=tuple(sequence.decoded() for sequence in self))
