"""A decoded frame as a picture: cropped straight from its YUV planes, and turned as a player shows it."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from keepsight.features.picture import ArrayPicture, Picture, Pixels
from keepsight.features.sampling import resample
from keepsight.geometry import Box
from keepsight.video.source import Still, check_size

# Red's and blue's share of luma, by FFmpeg's AVColorSpace. Like FFmpeg, we read any other as BT.601.
LUMA_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
BT601_SHARES = (0.299, 0.114)
_PLANAR_YUV = re.compile(r"yuv[aj]?4\d\dp(?:(\d+)le)?")


@dataclass(frozen=True)
class Display:
    """How a player shows stored pixels: stretched, then transposed, then flipped."""

    size: tuple[int, int]  # as shown
    stretch: tuple[float, float] = (1.0, 1.0)  # along the shown axes
    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame, pixel_aspect: Fraction | None, name: str) -> "Display":
        aspect = float(pixel_aspect or 1)  # as in browsers, a picture is stretched and never squeezed
        stored = frame.width, frame.height
        size = round(stored[0] * max(aspect, 1)), round(stored[1] * max(1 / aspect, 1))
        stretch = size[0] / stored[0], size[1] / stored[1]
        check_size(size, name)
        matrix = frame.side_data.get("DISPLAYMATRIX")
        # A stored point (p, q) is shown at (a p + c q, b p + d q).
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), "i4")[:5].tolist()
        if abs(b) > abs(a):
            return cls(size[::-1], stretch[::-1], True, c < 0, b < 0)
        return cls(size, stretch, False, a < 0, d < 0)

    @property
    def mirrored(self) -> tuple[bool, bool]:
        """Whether shown x and y run opposite to those of the stored picture turned by `frame.rotation`.

        FFmpeg takes that angle from where the stored x axis points, so it is the stored y axis that differs.
        """
        is_reflection = self.transpose ^ self.flip_x ^ self.flip_y
        return is_reflection and self.transpose, is_reflection and not self.transpose

    def stored_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return size[::-1] if self.transpose else size

    def stored_share(self, region: Box) -> Box:
        """A shown region in the stored picture, as shares of that picture's width and height."""
        x, y, width, height = (value / side for value, side in zip(region, self.size * 2, strict=True))
        x, y = 1 - x - width if self.flip_x else x, 1 - y - height if self.flip_y else y
        return Box(y, x, height, width) if self.transpose else Box(x, y, width, height)

    def upright(self, stored: NDArray[Any]) -> NDArray[Any]:
        turned = stored.swapaxes(0, 1) if self.transpose else stored
        return turned[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]


class DecodedStill(Still):
    """A frame whose stored size differs from the first's is shown at the first's size."""

    def __init__(self, frame: av.VideoFrame, display: Display) -> None:
        self.size = display.size
        self.frame = frame
        self.display = display

    def crop(self, region: Box, size: tuple[int, int]) -> Pixels:
        share, stored = self.display.stored_share(region), self._stored
        crop = stored.crop(_within(share, stored.size), self.display.stored_size(size))
        return np.ascontiguousarray(self.display.upright(crop))

    def brightness(self, region: Box, size: tuple[int, int]) -> NDArray[np.float32]:
        share, stored = self.display.stored_share(region), self._stored
        return self.display.upright(
            stored.brightness(_within(share, stored.size), self.display.stored_size(size))
        )

    def rgb(self, size: tuple[int, int] | None = None) -> Pixels:
        if self._is_deep_grey:
            return self.crop(Box(0, 0, *self.size), size or self.size)
        converted = self.converted("rgb24", size or self.size)
        return np.ascontiguousarray(self.display.upright(converted.to_ndarray()))

    def converted(self, pixel_format: str, size: tuple[int, int], **options: Any) -> av.VideoFrame:
        """The frame in another format, at the stored size that is `size` once upright."""
        return av.video.reformatter.VideoReformatter().reformat(
            self.frame,
            *self.display.stored_size(size),
            pixel_format,
            src_color_range=ColorRange.JPEG if self._is_full_range else ColorRange.MPEG,
            threads=1,
            **options,
        )

    @property
    def is_yuv(self) -> bool:
        return bool(_PLANAR_YUV.fullmatch(self.frame.format.name)) and self.frame.planes[0].line_size > 0

    @property
    def _is_full_range(self) -> bool:
        name = self.frame.format.name
        untagged = self.frame.color_range == ColorRange.UNSPECIFIED
        return self.frame.color_range == ColorRange.JPEG or (untagged and name.startswith(("yuvj", "gray")))

    @property
    def _is_deep_grey(self) -> bool:
        return self.frame.format.name.startswith("gray1")

    @cached_property
    def _stored(self) -> Picture:
        if self.is_yuv:
            return _YuvPicture(self.frame, self._is_full_range)
        stored = self.display.stored_size((self.frame.width, self.frame.height))
        # A thermal camera uses a sliver of its 16 bits, and 8 bits would flatten it.
        return ArrayPicture(
            self.converted("gray16le" if self._is_deep_grey else "rgb24", stored).to_ndarray()
        )


class _YuvPicture(Picture):
    def __init__(self, frame: av.VideoFrame, full_range: bool) -> None:
        bits = frame.format.components[0].bits
        self.size = frame.width, frame.height
        self._planes = [plane_pixels(p, "u1" if bits == 8 else "<u2")[..., None] for p in frame.planes[:3]]
        self._chroma_size = frame.format.chroma_width(4) / 4, frame.format.chroma_height(4) / 4
        self._matrix = yuv_to_rgb(frame.colorspace, full_range, bits)

    def crop(self, region: Box, size: tuple[int, int]) -> Pixels:
        values = np.empty((4, size[1], size[0], 1), np.float32)
        values[0] = resample(self._planes[0], region, size)
        for index in 1, 2:
            values[index] = resample(self._planes[index], _within(region, self._chroma_size), size)
        values[3] = 1
        rgb = values.reshape(4, -1).T @ self._matrix.T
        rgb += 0.5
        return rgb.clip(0, 255, out=rgb).astype(np.uint8).reshape(size[1], size[0], 3)

    def brightness(self, region: Box, size: tuple[int, int]) -> NDArray[np.float32]:
        grey: NDArray[np.float32] = resample(self._planes[0], region, size)[..., 0] * self._matrix[0, 0]
        return grey


def plane_pixels(plane: VideoPlane, dtype: str = "u1") -> NDArray[Any]:
    """A (height, width) view of the plane."""
    return np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)[:, : plane.width]


@cache
def yuv_to_rgb(colorspace: int, full_range: bool, bits: int = 8) -> NDArray[np.float32]:
    """The 3 x 4 matrix that takes (Y, U, V, 1) to RGB in 0..255."""
    red, blue = LUMA_SHARES.get(colorspace, BT601_SHARES)
    green = 1 - red - blue
    from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
    unit = 2 ** (bits - 8)
    matrix *= 255 / (2**bits - 1) if full_range else 255 / (np.array([219, 224, 224]) * unit)
    zero = np.array([0 if full_range else 16, 128, 128]) * unit
    return np.column_stack([matrix, -matrix @ zero]).astype(np.float32)


def _within(region: Box, scale: tuple[float, float]) -> Box:
    return Box(region.x * scale[0], region.y * scale[1], region.width * scale[0], region.height * scale[1])
