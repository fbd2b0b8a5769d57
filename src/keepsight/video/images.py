"""Videos made of separate images: a folder, a sequence, or an iterable that is read once."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from keepsight.features.picture import COLOR_ORDERS, Frame, Pixels, as_picture
from keepsight.geometry import Box
from keepsight.video.source import Frames, Source, Still, Video, VideoFrame, between, check_size, report

IMAGE_SUFFIXES = {".avif", ".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class ImageStill(Still):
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


class ImageSequence(Video):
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


class ImageFolder(Video):
    """A folder's images in natural order, so that img2 comes before img10, turned as their EXIF says."""

    def __init__(self, path: Path, rate: float) -> None:
        self.path, self.name, self.rate = path, str(path), rate
        images = (p for p in path.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES and p.name[0] != ".")
        self.files = sorted((file for file in images if file.is_file()), key=_natural_order)
        self._reported: set[int] = set()
        first = next(filter(None, map(self._load, range(len(self.files)))), None)
        if first is None:
            raise ValueError(f"{path} holds no readable images; expected files such as 0001.jpg or img1.png")
        self._first, self.size, self.expected_count = first, first.size, len(self.files)

    @property
    def inputs(self) -> list[Path]:
        folder = self.files[0].parent.resolve()
        # An export of frames to the folder above would replace these.
        return [folder, *self.files, *([folder.parent] if folder.name == "images" else [])]

    def count(self, limit: int | None = None) -> int:
        return len(self.files) if limit is None else min(limit, len(self.files))

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        for index in range(start, self.count(stop)):
            still = self._load(index)
            shown = still or next(filter(None, map(self._load, range(index - 1, -1, -1))), self._first)
            yield _frame(self, index, shown, str(self.files[index]), damaged=still is None)

    def _load(self, index: int) -> Still | None:
        if index in self._reported:
            return None
        try:
            return ImageStill(read_image(self.files[index]))
        except (OSError, SyntaxError):  # Pillow raises the latter for a broken PNG
            self._reported.add(index)
            report(self.problems, f"frame {index}, {self.files[index]}, is damaged; carrying on")
            return None


def read_image(path: Path) -> NDArray[Any]:
    try:
        with Image.open(path) as image:
            check_size(image.size, str(path))
            ImageOps.exif_transpose(image, in_place=True)
            as_it_is = image.mode == "RGB" or image.getbands() in (("I",), ("F",))
            return np.asarray(image if as_it_is else image.convert("RGB"))
    except Image.DecompressionBombError:
        raise ValueError(f"{path} has more pixels than the limit; scale it down") from None


def _frame(source: Source, index: int, still: Still, name: str, damaged: bool = False) -> VideoFrame:
    if still.size != source.size:
        sizes = "is {} x {} but the first frame is {} x {}".format(*still.size, *source.size)
        raise ValueError(f"{name} {sizes}; give every frame the same size")
    return VideoFrame(index, index / source.rate, still, damaged)


def _checked_color(color: str) -> str:
    if color not in COLOR_ORDERS:
        raise ValueError(f"unknown color order {color!r}; expected 'rgb' or 'bgr'")
    return color


def _natural_order(path: Path) -> tuple[list[Any], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name
