"""A frame as a tracker sees it: something of a known size from which RGB crops can be cut."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.features.sampling import resample, smooth_resample
from keepsight.geometry import Box

Pixels = NDArray[np.uint8]
Frame = Any  # a NumPy image, a PIL image or a Picture
COLOR_ORDERS = ("rgb", "bgr")
_LUMA = 0.299, 0.587, 0.114


class Picture(ABC):
    """Only the cropped pixels are ever converted, so a large frame costs no more than a small one."""

    size: tuple[int, int]  # width, height

    @abstractmethod
    def crop(self, region: Box, size: tuple[int, int]) -> Pixels:
        """`region` as (height, width, 3) RGB, for `size` = (width, height); edges are replicated."""

    def rgb(self) -> Pixels:
        """All of it, as (height, width, 3) RGB."""
        return self.crop(Box(0, 0, *self.size), self.size)

    def stored(self) -> tuple[Pixels, Sequence[int]]:
        """All of it, unconverted if possible: (height, width, C) pixels, and which C are red, green, blue."""
        return self.rgb(), (0, 1, 2)

    def brightness(self, region: Box, size: tuple[int, int]) -> NDArray[np.float32]:
        """`region` as (height, width) grey levels of about 0..255, smoothed; for a small `size`."""
        width, height = 2 * size[0], 2 * size[1]
        crop = self.crop(region, (width, height))
        return smooth_resample(crop, Box(0, 0, width, height), size, dict(enumerate(_LUMA)))


class ArrayPicture(Picture):
    """A grey, RGB or RGBA array of any real type. Values beyond 0..255 are stretched to fill that range."""

    def __init__(self, pixels: NDArray[Any], color: str = "rgb") -> None:
        image = pixels[..., None] if pixels.ndim == 2 else pixels
        if image.ndim != 3 or not image.size or image.shape[2] > 4 or image.dtype.kind not in "buif":
            raise ValueError(
                f"a frame of shape {pixels.shape} and type {pixels.dtype} is not an image; "
                "expected numbers as height x width, or height x width x 1, 3 or 4"
            )
        self.size = image.shape[1], image.shape[0]
        self._channels = [0, 0, 0] if image.shape[2] < 3 else [2, 1, 0] if color == "bgr" else [0, 1, 2]
        if image.strides[2] < 0:  # a view such as frame[..., ::-1] is far faster to read forwards
            image, self._channels = image[..., ::-1], [image.shape[2] - 1 - c for c in self._channels]
        self._image = image
        self._levels = None if image.dtype == np.uint8 else _black_and_white(image, self._channels)

    def crop(self, region: Box, size: tuple[int, int]) -> Pixels:
        values = resample(self._image, region, size, self._channels)
        if self._levels is not None:
            black, white = self._levels
            values = np.nan_to_num((values - black) * (255 / (white - black))).clip(0, 255)
        values += 0.5
        return values.astype(np.uint8)

    def rgb(self) -> Pixels:
        return self._image[..., self._channels] if self._levels is None else super().rgb()

    def stored(self) -> tuple[Pixels, Sequence[int]]:
        return (self._image, self._channels) if self._levels is None else super().stored()

    def brightness(self, region: Box, size: tuple[int, int]) -> NDArray[np.float32]:
        if self._levels is not None:
            return super().brightness(region, size)
        weights = dict(zip(self._channels, _LUMA, strict=True)) if self._image.shape[2] > 2 else {0: 1.0}
        return smooth_resample(self._image, region, size, weights)


def as_picture(frame: Frame, color: str = "rgb") -> Picture:
    """Wrap a frame for cropping.

    Args:
        frame: A NumPy image, a PIL image, or a `Picture`, which is returned as it is.
        color: An array's channel order, "rgb" or "bgr".

    Raises:
        ValueError: `frame` is not an image.
    """
    if isinstance(frame, Picture):
        return frame
    if frame is None:
        raise ValueError("the frame is None, as a reader gives after a failed read; expected an image")
    if hasattr(frame, "getbands"):  # a PIL image knows its own colours
        deep_grey = frame.getbands() in (("I",), ("F",))
        return ArrayPicture(np.asarray(frame if deep_grey or frame.mode == "RGB" else frame.convert("RGB")))
    return ArrayPicture(np.asarray(frame), color)


def _black_and_white(image: NDArray[Any], channels: list[int]) -> tuple[float, float]:
    """The range 0..1 or 0..255 if the values suit it; otherwise the range that they use."""
    sample = _diagonal_runs(image, sorted(set(channels)))
    low, high = _finite_range(sample)
    if low < 0 or high > 255:
        low, high = _range_without_defects(sample)
    if low >= 0 and high <= 255:
        return 0.0, 1.0 if high <= 2 else 255.0  # resizing overshoots 1 a little
    return low, high if high > low else low + 1


def _diagonal_runs(image: NDArray[Any], channels: list[int]) -> NDArray[np.float64]:
    """(3, rows, columns, channels): a grid of about 64 x 64 pixels, and the next two down each diagonal."""
    height, width = image.shape[:2]
    reach = min(2, height - 1, width - 1)
    down, across = 1 + height // 64, 1 + width // 64
    runs = [
        image[n : height - reach + n : down, n : width - reach + n : across] for n in (0, reach // 2, reach)
    ]
    return np.stack(runs)[..., channels].astype(np.float64)


def _range_without_defects(runs: NDArray[np.float64]) -> tuple[float, float]:
    """Leaves out a sensor's hot and dead pixels, rows and columns: thin things far outside the rest's range.

    Only something three pixels across fills a diagonal run, so a small bright target still counts.
    """
    low, high = _finite_range(runs.max(0))[0], _finite_range(runs.min(0))[1]
    if high <= low:  # thin things are all that there is to see
        return _finite_range(runs)
    return _finite_range(runs[(runs >= 2 * low - high) & (runs <= 2 * high - low)])


def _finite_range(values: NDArray[np.float64]) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
