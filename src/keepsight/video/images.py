"""Videos made of separate images: a folder, a TIFF stack, a sequence, or an iterable that is read once."""

import weakref
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keepsight.features.picture import COLOR_ORDERS, Frame, Pixels, as_picture
from keepsight.geometry import Box
from keepsight.video.image_files import image_files, read_image
from keepsight.video.source import (
    DamagedImageError,
    Frames,
    Source,
    Still,
    Video,
    VideoFrame,
    between,
    report,
)


class ImageStill(Still):
    """A NumPy or PIL image; `color` is an array's channel order."""

    def __init__(self, image: Frame, color: str = "rgb") -> None:
        self._image, self._color = image, color
        self._picture = as_picture(image, color)
        self.size = self._picture.size

    def crop(self, region: Box, size: tuple[int, int]) -> Pixels:
        return self._picture.crop(region, size)

    def rgb(self, size: tuple[int, int] | None = None) -> Pixels:
        image = self._image
        plain = isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,)
        if not plain:
            return self.crop(Box(0, 0, *self.size), size or self.size)
        pixels = np.ascontiguousarray(image[..., ::-1] if self._color == "bgr" else image)
        return pixels if size in (None, self.size) else np.asarray(Image.fromarray(pixels).resize(size))


def read_rgb(path: Path, upright: bool = True) -> Pixels:
    """`read_image` as (height, width, 3) RGB bytes. A deeper image is scaled as a tracker would scale it."""
    return ImageStill(read_image(path, upright)).rgb()


class ImageSequence(Video):
    """A list or an array of images, `rate` a second."""

    name = "the list of images"

    def __init__(self, images: Sequence[Frame] | NDArray[Any], rate: float, color: str = "rgb") -> None:
        self._images, self._color, self.rate = images, _checked_color(color), rate
        if not len(images):
            raise ValueError(f"{self.name} is empty; expected at least one frame")
        self.size = ImageStill(images[0], color).size
        self.expected_count = len(images)

    def count(self, limit: int | None = None) -> int:
        return len(self._images) if limit is None else min(limit, len(self._images))

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        for index in range(start, self.count(stop)):
            yield _frame(self, index, ImageStill(self._images[index], self._color), f"frame {index}")


class ImageStream(Source):
    """An iterable of images that is read once, `rate` a second."""

    name = "the stream of images"

    def __init__(self, images: Iterable[Frame], rate: float, color: str = "rgb") -> None:
        self.rate, color = rate, _checked_color(color)
        stills = (ImageStill(image, color) for image in images)
        first = next(stills, None)
        if first is None:
            raise ValueError(f"{self.name} is empty; expected at least one frame")
        self.size = first.size
        self._stills: Iterator[tuple[int, Still]] = enumerate(chain([first], stills))

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        return between((_frame(self, n, still, f"frame {n}") for n, still in self._stills), start, stop)


class _StoredImages(Video):
    """Images that are decoded one at a time. A damaged one keeps its number, and repeats the one before."""

    def __init__(self, path: Path, rate: float, count: int) -> None:
        self.path, self.name, self.rate = path, str(path), rate
        self.expected_count = self._count = count
        self._reported: set[int] = set()
        first = next(filter(None, map(self._load, range(count))), None)
        if first is None:
            raise ValueError(f"{path} holds no readable images; expected files such as 0001.jpg or img1.png")
        self._first, self.size = first, first.size

    def count(self, limit: int | None = None) -> int:
        return self._count if limit is None else min(limit, self._count)

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        for index in range(start, self.count(stop)):
            still = self._load(index)
            shown = still or next(filter(None, map(self._load, range(index - 1, -1, -1))), self._first)
            yield _frame(self, index, shown, self._name_of(index), damaged=still is None)

    @abstractmethod
    def _read(self, index: int) -> NDArray[Any]: ...

    @abstractmethod
    def _name_of(self, index: int) -> str: ...

    def _load(self, index: int) -> Still | None:
        if index in self._reported:
            return None
        try:
            return ImageStill(self._read(index))
        except DamagedImageError:
            self._reported.add(index)
            report(self.problems, f"frame {index}, {self._name_of(index)}, is damaged; carrying on")
            return None


class ImageFolder(_StoredImages):
    """A folder's images in natural order, so that img2 comes before img10.

    Args:
        path: The folder.
        rate: Frames a second.
        files: Which of its images are the frames, if not all.
        upright: Whether to turn each as its EXIF orientation says.
    """

    def __init__(self, path: Path, rate: float, files: Sequence[Path] = (), upright: bool = True) -> None:
        self.files, self._upright = list(files) or image_files(path), upright
        super().__init__(path, rate, len(self.files))

    @property
    def inputs(self) -> list[Path]:
        folder = self.files[0].parent.resolve()
        # An export of frames to the folder above would replace these.
        return [folder, *self.files, *([folder.parent] if folder.name == "images" else [])]

    def _read(self, index: int) -> NDArray[Any]:
        return read_image(self.files[index], self._upright)

    def _name_of(self, index: int) -> str:
        return str(self.files[index])


class TiffStack(_StoredImages):
    """A TIFF file's pages as frames."""

    def __init__(self, path: Path, rate: float) -> None:
        from keepsight.video.tiff import TiffFrames

        self._frames = frames = TiffFrames(path)
        weakref.finalize(self, frames.close).atexit = False
        if frames.is_cut_short:
            report(self.problems, f"{path} ends after frame {frames.count - 1}; it may be cut short")
        if frames.left_out:
            report(
                self.problems,
                f"pages of another size than the first are left out: {frames.left_out} in {path}",
            )
        super().__init__(path, rate, frames.count)

    def close(self) -> None:
        self._frames.close()

    def _read(self, index: int) -> NDArray[Any]:
        return self._frames.read(index)

    def _name_of(self, index: int) -> str:
        return f"in {self.name}"


def _frame(source: Source, index: int, still: Still, name: str, damaged: bool = False) -> VideoFrame:
    if still.size != source.size:
        sizes = "is {} x {} but the first frame is {} x {}".format(*still.size, *source.size)
        raise ValueError(f"{name} {sizes}; give every frame the same size")
    return VideoFrame(index, index / source.rate, still, damaged)


def _checked_color(color: str) -> str:
    if color not in COLOR_ORDERS:
        raise ValueError(f"unknown color order {color!r}; expected 'rgb' or 'bgr'")
    return color
