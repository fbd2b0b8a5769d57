"""Drawing on a frame's YUV planes, so that only the pixels drawn on are ever converted."""

from functools import lru_cache
from itertools import accumulate

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from keepsight.features.picture import Pixels
from keepsight.geometry import Box
from keepsight.video.color import BT709, yuv_to_rgb
from keepsight.video.decoded import DecodedStill, plane_pixels
from keepsight.video.fonts import font, font_runs
from keepsight.video.source import Still

Color = tuple[int, int, int]


class Canvas:
    """An upright copy of a picture, ready for the encoder."""

    def __init__(self, picture: Still) -> None:
        self.size = width, height = picture.size
        even = width + width % 2, height + height % 2
        if isinstance(picture, DecodedStill) and picture.is_ordinary_yuv and even == self.size:
            stored = picture.converted("yuv420p", even, dst_color_range=ColorRange.MPEG)
            self.frame = av.VideoFrame(*even, "yuv420p")
            for source, copy in zip(stored.planes, self.frame.planes, strict=True):
                plane_pixels(copy)[:] = picture.display.upright(plane_pixels(source))
            self.frame.colorspace, self.frame.color_range = stored.colorspace, ColorRange.MPEG
            self.frame.color_primaries, self.frame.color_trc = stored.color_primaries, stored.color_trc
        else:
            pixels = picture.rgb()
            if even != self.size:
                pixels = np.pad(pixels, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
            self.frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, threads=1
            )
            self.frame.color_primaries = self.frame.color_trc = BT709
        self._planes = [plane_pixels(plane) for plane in self.frame.planes]
        self._to_yuv = _rgb_to_yuv(self.frame.colorspace)

    def fill(self, box: Box, color: Color) -> None:
        """Paint the part of `box` that is in the frame. Colours are RGB in 0..255."""
        left, top, right, bottom = (round(edge) for edge in box.clipped(self.size).corners)
        if left < right and top < bottom:
            y, u, v = self._to_yuv @ (*color, 1) + 0.5
            self._planes[0][top:bottom, left:right] = y
            half = np.s_[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2]
            self._planes[1][half], self._planes[2][half] = u, v

    def outline(self, box: Box, color: Color, thickness: int) -> None:
        """The line lies just outside the box, so that it hides none of the target."""
        x, y, width, height = box
        for top in y - thickness, y + height:
            self.fill(Box(x - thickness, top, width + 2 * thickness, thickness), color)
        for left in x - thickness, x + width:
            self.fill(Box(left, y, thickness, height), color)

    def blend(self, x: int, y: int, color: Color | Pixels, opacity: NDArray[np.float32]) -> None:
        """Lay `color`, one or (h, w, 3), over the (h, w) pixels from the corner (x, y) inside the frame."""
        yuv = np.broadcast_to(color @ self._to_yuv[:, :3].T + self._to_yuv[:, 3], (*opacity.shape, 3))
        for index, step in enumerate((1, 2, 2)):
            weight = opacity[::step, ::step]
            below = self._planes[index][y // step :, x // step :][: weight.shape[0], : weight.shape[1]]
            inside = np.s_[: below.shape[0], : below.shape[1]]
            below[:] = below + (yuv[::step, ::step, index][inside] - below) * weight[inside] + 0.5

    def tag(self, text: str, x: float, bottom: float, color: Color, height: int) -> Box:
        """Black text on a coloured plate, moved into the frame if need be. Returns the plate."""
        ink = _lettering(text, height)
        rows, columns = ink.shape
        left = round(max(min(x, self.size[0] - columns), 0))
        top = round(max(min(bottom, self.size[1]) - rows, 0))
        plate = Box(left, top, columns, rows)
        self.fill(plate, color)
        self.blend(left, top, (0, 0, 0), ink)
        return plate


@lru_cache(maxsize=512)
def _lettering(text: str, height: int) -> NDArray[np.float32]:
    """(rows, columns) ink in 0..1, with a margin."""
    runs = [(run, font(height, file)) for run, file in font_runs(text)]
    margin = height // 4
    *lefts, right = accumulate((face.getlength(run) for run, face in runs), initial=margin)
    image = Image.new("L", (round(right) + margin, height + margin))
    for left, (run, face) in zip(lefts, runs, strict=True):
        ImageDraw.Draw(image).text((left, height), run, 255, face, anchor="ls")  # on one baseline
    return np.asarray(np.asarray(image) / 255, np.float32)


@lru_cache
def _rgb_to_yuv(colorspace: int) -> NDArray[np.float32]:
    return np.linalg.inv(np.vstack([yuv_to_rgb(colorspace, False), [0, 0, 0, 1]]))[:3].astype(np.float32)
