"""A decoded frame as a picture: cropped straight from its YUV planes, and turned as a player shows it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, SupportsFloat

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Interpolation
from numpy.typing import NDArray

from keepsight.features.picture import ArrayPicture, Picture, Pixels
from keepsight.features.sampling import resample, smooth_resample
from keepsight.geometry import Box
from keepsight.video import color, hdr
from keepsight.video.source import Still, check_size

_EXACT_BILINEAR = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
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
    def of(cls, frame: av.VideoFrame, pixel_aspect: SupportsFloat | None, name: str) -> "Display":
        """From a stream's first frame. Raises a ValueError, with `name`, if it is too large."""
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
        """A shown (width, height), before the picture is turned."""
        return size[::-1] if self.transpose else size

    def stored_share(self, region: Box) -> Box:
        """A shown region in the stored picture, as shares of that picture's width and height."""
        x, y, width, height = (value / side for value, side in zip(region, self.size * 2, strict=True))
        x, y = 1 - x - width if self.flip_x else x, 1 - y - height if self.flip_y else y
        return Box(y, x, height, width) if self.transpose else Box(x, y, width, height)

    def upright(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Stored pixels, turned and mirrored as a player shows them."""
        turned = stored.swapaxes(0, 1) if self.transpose else stored
        return turned[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]


class DecodedStill(Still):
    """HDR is tone-mapped. A frame whose stored size differs from the first's is shown at the first's size."""

    def __init__(self, frame: av.VideoFrame, display: Display) -> None:
        self.size = display.size
        self.frame = frame
        self.display = display
        self._is_hdr = frame.color_trc in (hdr.PQ, hdr.HLG) and not self._is_deep_grey

    def crop(self, region: Box, size: tuple[int, int]) -> Pixels:
        share, stored = self.display.stored_share(region), self._stored
        return self._shown(stored.crop(_within(share, stored.size), self.display.stored_size(size)))

    def brightness(self, region: Box, size: tuple[int, int]) -> NDArray[np.float32]:
        if self._is_hdr:
            return super().brightness(region, size)
        share, stored = self.display.stored_share(region), self._stored
        return self.display.upright(
            stored.brightness(_within(share, stored.size), self.display.stored_size(size))
        )

    def rgb(self, size: tuple[int, int] | None = None) -> Pixels:
        if self._is_deep_grey or not self._suits_swscale:
            return self.crop(Box(0, 0, *self.size), size or self.size)
        return self._shown(self.converted("rgb24", size or self.size).to_ndarray())

    def converted(self, pixel_format: str, size: tuple[int, int], **options: Any) -> av.VideoFrame:
        """The frame in another format, at the stored size that is `size` once upright. HDR stays HDR."""
        if self.frame.colorspace not in color.SWSCALE_MATRICES:  # from YUV to YUV, any matrix will do
            options |= {"src_colorspace": color.BT601, "dst_colorspace": color.BT601}
        if self._is_hdr:  # tone mapping would treble the error of the scaler's quick arithmetic
            options |= {"interpolation": _EXACT_BILINEAR}
        return av.video.reformatter.VideoReformatter().reformat(
            self.frame,
            *self.display.stored_size(size),
            pixel_format,
            src_color_range=ColorRange.JPEG if self.is_full_range else ColorRange.MPEG,
            threads=1,
            **options,
        )

    @property
    def is_yuv(self) -> bool:
        """Whether crops are cut straight from the planes."""
        return bool(_PLANAR_YUV.fullmatch(self.frame.format.name)) and self.frame.planes[0].line_size > 0

    @property
    def is_ordinary_yuv(self) -> bool:
        """Whether the planes, copied as they are, look right in any player."""
        return self.is_yuv and self._suits_swscale and not self._is_hdr

    @property
    def is_full_range(self) -> bool:
        """Whether black and white are the lowest and the highest value, as in JPEG."""
        name = self.frame.format.name
        untagged = self.frame.color_range == ColorRange.UNSPECIFIED
        return self.frame.color_range == ColorRange.JPEG or (untagged and name.startswith(("yuvj", "gray")))

    def _shown(self, stored: NDArray[Any]) -> Pixels:
        if self._is_hdr:
            stored = hdr.tone_mapped(stored, self.frame.color_trc, self.frame.color_primaries)
        return np.ascontiguousarray(self.display.upright(stored))

    @property
    def _suits_swscale(self) -> bool:
        return self.frame.colorspace in color.SWSCALE_MATRICES or not is_yuv_coded(self.frame)

    @property
    def _is_deep_grey(self) -> bool:
        return self.frame.format.name.startswith("gray1")

    @cached_property
    def _stored(self) -> Picture:
        colorspace = self.frame.colorspace
        kind = _ConstantLuminancePicture if colorspace == color.BT2020_CONSTANT_LUMINANCE else _YuvPicture
        if self.is_yuv:
            return kind(self.frame, colorspace, self.is_full_range)
        stored = self.display.stored_size((self.frame.width, self.frame.height))
        if not self._suits_swscale:
            return kind(self.converted("yuv444p", stored, dst_color_range=ColorRange.JPEG), colorspace, True)
        # A thermal camera uses a sliver of its 16 bits, and 8 bits would flatten it.
        return ArrayPicture(
            self.converted("gray16le" if self._is_deep_grey else "rgb24", stored).to_ndarray()
        )


class _YuvPicture(Picture):
    def __init__(self, frame: av.VideoFrame, colorspace: int, full_range: bool) -> None:
        bits = frame.format.components[0].bits
        self.size = frame.width, frame.height
        self._planes = [plane_pixels(p, "u1" if bits == 8 else "<u2")[..., None] for p in frame.planes[:3]]
        self._chroma_size = frame.format.chroma_width(4) / 4, frame.format.chroma_height(4) / 4
        self._matrix = color.yuv_to_rgb(colorspace, full_range, bits)

    def crop(self, region: Box, size: tuple[int, int]) -> Pixels:
        values = np.empty((4, size[1], size[0], 1), np.float32)
        values[0] = resample(self._planes[0], region, size)
        for index in 1, 2:
            values[index] = resample(self._planes[index], _within(region, self._chroma_size), size)
        values[3] = 1
        rgb = self._to_rgb(values.reshape(4, -1).T)
        rgb += 0.5
        return rgb.clip(0, 255, out=rgb).astype(np.uint8).reshape(size[1], size[0], 3)

    def brightness(self, region: Box, size: tuple[int, int]) -> NDArray[np.float32]:
        return smooth_resample(self._planes[0], region, size, {0: self._matrix[0, 0]})

    def _to_rgb(self, yuv1: NDArray[np.float32]) -> NDArray[np.float32]:
        return yuv1 @ self._matrix.T


class _ConstantLuminancePicture(_YuvPicture):
    def _to_rgb(self, yuv1: NDArray[np.float32]) -> NDArray[np.float32]:
        return color.from_constant_luminance(super()._to_rgb(yuv1))


def is_yuv_coded(frame: av.VideoFrame) -> bool:
    """Whether its colours depend on a matrix, unlike those of RGB, palette and grey frames."""
    return len(frame.format.components) >= 3 and not frame.format.is_rgb


def plane_pixels(plane: VideoPlane, dtype: str = "u1") -> NDArray[Any]:
    """A (height, width) view of the plane."""
    return np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)[:, : plane.width]


def _within(region: Box, scale: tuple[float, float]) -> Box:
    return Box(region.x * scale[0], region.y * scale[1], region.width * scale[0], region.height * scale[1])
