"""A picture as upright YUV planes, in a format that the encoder takes."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation
from numpy.typing import NDArray

from keepsight.video.color import BT709, yuv_to_rgb
from keepsight.video.decoded import DecodedStill, is_yuv_coded, plane_pixels
from keepsight.video.source import Still

Color = tuple[int, int, int]  # RGB in 0..255
Plane = NDArray[Any]  # (rows, columns) of uint8, or of uint16 that holds 10 bits
COLOR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")


@dataclass(frozen=True)
class PixelFormat:
    """How samples are laid out, and what colours they mean. The tags are codes of ITU-T H.273."""

    colorspace: int
    color_range: int
    color_primaries: int
    color_trc: int
    bits: int = 8
    chroma_step: tuple[int, int] = (2, 2)  # luma pixels to a chroma sample, across and down

    @property
    def name(self) -> str:
        """FFmpeg's name for the layout."""
        sampling = {(2, 2): "420", (2, 1): "422", (1, 1): "444"}[self.chroma_step]
        return f"yuv{sampling}p{'10le' if self.bits > 8 else ''}"

    @property
    def steps(self) -> tuple[tuple[int, int], ...]:
        """For each plane, the luma pixels to one of its samples, across and down."""
        return (1, 1), self.chroma_step, self.chroma_step

    def samples(self, color: Color | NDArray[np.uint8]) -> NDArray[np.float32]:
        """(..., 3) Y, U and V, from RGB."""
        matrix = _rgb_to_yuv(self.colorspace, self.color_range == ColorRange.JPEG, self.bits)
        return np.asarray((color @ matrix[:, :3].T + matrix[:, 3]).clip(0, 2**self.bits - 1), np.float32)

    def new_frame(self, size: tuple[int, int]) -> av.VideoFrame:
        """A frame with undefined pixels. Unlike a decoded one, it carries no captions or camera data."""
        frame = av.VideoFrame(*size, self.name)
        for tag in COLOR_TAGS:
            setattr(frame, tag, getattr(self, tag))
        return frame

    def planes_of(self, frame: av.VideoFrame) -> list[Plane]:
        """Views of a frame that has this layout."""
        return [plane_pixels(plane, "u1" if self.bits == 8 else "<u2") for plane in frame.planes[:3]]


def upright_planes(picture: Still, keep_format: bool = False) -> tuple[list[Plane], PixelFormat]:
    """Y, U and V, which may be views of the decoder's memory. An odd width or height grows by one pixel.

    Args:
        picture: Any picture.
        keep_format: Whether to keep a YUV video's depth up to 10 bits, its chroma resolution, its range and
            its HDR. Otherwise the result is 8-bit 4:2:0 that looks right in any browser.
    """
    width, height = picture.size
    if isinstance(picture, DecodedStill) and (
        is_yuv_coded(picture.frame) if keep_format else picture.is_ordinary_yuv
    ):
        format = _nearest_format(picture) if keep_format else _ordinary_format(picture.frame)
        planes = [picture.display.upright(plane) for plane in format.planes_of(_stored(picture, format))]
    else:
        format = PixelFormat(BT709, ColorRange.MPEG, BT709, BT709)
        pixels = _padded(picture.rgb(), width + width % 2, height + height % 2)
        planes = format.planes_of(
            av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
                format=format.name,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
        )
    return [
        _padded(plane, (width + width % 2) // across, (height + height % 2) // down)
        for plane, (across, down) in zip(planes, format.steps, strict=True)
    ], format


def _ordinary_format(frame: av.VideoFrame) -> PixelFormat:
    return PixelFormat(frame.colorspace, ColorRange.MPEG, frame.color_primaries, frame.color_trc)


def _nearest_format(picture: DecodedStill) -> PixelFormat:
    """Chroma with half the resolution along one axis has no layout once it is turned, so it gets all."""
    frame = picture.frame
    step = 4 // frame.format.chroma_width(4), 4 // frame.format.chroma_height(4)
    if step != (2, 2) and (step != (2, 1) or picture.display.transpose):
        step = (1, 1) if min(step) == 1 else (2, 2)
    return PixelFormat(
        frame.colorspace,
        ColorRange.JPEG if picture.is_full_range else ColorRange.MPEG,
        frame.color_primaries,
        frame.color_trc,
        8 if frame.format.components[0].bits <= 8 else 10,
        step,
    )


def _stored(picture: DecodedStill, format: PixelFormat) -> av.VideoFrame:
    """The frame in that format with square pixels, before it is turned."""
    frame = picture.frame
    fits = (
        picture.is_yuv
        and frame.format.name.replace("yuvj", "yuv") == format.name
        and picture.is_full_range == (format.color_range == ColorRange.JPEG)
        and picture.display.stored_size(picture.size) == (frame.width, frame.height)
    )
    if fits:
        return frame
    return picture.converted(
        format.name, picture.size, dst_color_range=format.color_range, interpolation=Interpolation.BICUBIC
    )


def _padded(pixels: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    growth = [(0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0)][: pixels.ndim]
    return pixels if pixels.shape[:2] == (height, width) else np.pad(pixels, growth, "edge")


@lru_cache
def _rgb_to_yuv(colorspace: int, full_range: bool, bits: int) -> NDArray[np.float32]:
    to_rgb = np.vstack([yuv_to_rgb(colorspace, full_range, bits), [0, 0, 0, 1]])
    return np.linalg.inv(to_rgb)[:3].astype(np.float32)
