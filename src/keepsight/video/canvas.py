"""Drawing on a frame's YUV planes, so that only the pixels drawn on are ever converted."""

from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from keepsight.features.picture import Pixels
from keepsight.geometry import Box
from keepsight.video.fonts import font, font_runs
from keepsight.video.planes import Color, PixelFormat, Plane, upright_planes
from keepsight.video.shifting import copy_window
from keepsight.video.source import Still

BLACK: Color = (0, 0, 0)


class Canvas:
    """An upright copy of a picture, ready for the encoder.

    Args:
        picture: A picture, which becomes 8-bit 4:2:0, or what `upright_planes` gave.
        window: The part to copy, if not all. Its sides are even numbers, but it may lie at a fraction of a
            pixel. Where it reaches past the picture, it is black.
    """

    def __init__(self, picture: Still | tuple[list[Plane], PixelFormat], window: Box | None = None) -> None:
        sources, self.format = upright_planes(picture) if isinstance(picture, Still) else picture
        x, y, width, height = window or (0, 0, *sources[0].shape[::-1])
        self.size = int(width), int(height)
        self.frame = self.format.new_frame(self.size)
        self.planes = self.format.planes_of(self.frame)
        for source, plane, (across, down), black in zip(
            sources, self.planes, self.format.steps, self.format.samples(BLACK), strict=True
        ):
            copy_window(
                source,
                x / across,
                y / down,
                plane,
                black,
                2**self.format.bits - 1,
                sharp=(across, down) == (1, 1),
            )

    def fill(self, box: Box, color: Color) -> None:
        """Paint the part of `box` that is in the frame. Colours are RGB in 0..255."""
        left, top, right, bottom = (round(edge) for edge in box.clipped(self.size).corners)
        if left < right and top < bottom:
            samples = self.format.samples(color) + 0.5
            for plane, (across, down), value in zip(self.planes, self.format.steps, samples, strict=True):
                plane[top // down : -(-bottom // down), left // across : -(-right // across)] = value

    def outline(self, box: Box, color: Color, thickness: int) -> None:
        """The line lies just outside the box, so that it hides none of the target."""
        x, y, width, height = box
        for top in y - thickness, y + height:
            self.fill(Box(x - thickness, top, width + 2 * thickness, thickness), color)
        for left in x - thickness, x + width:
            self.fill(Box(left, y, thickness, height), color)

    def blend(self, x: int, y: int, color: Color | Pixels, opacity: NDArray[np.float32]) -> None:
        """Lay `color`, one or (h, w, 3), over the (h, w) pixels from the corner (x, y) inside the frame."""
        yuv = np.broadcast_to(self.format.samples(color), (*opacity.shape, 3))
        for index, (across, down) in enumerate(self.format.steps):
            weight = opacity[::down, ::across]
            below = self.planes[index][y // down :, x // across :][: weight.shape[0], : weight.shape[1]]
            inside = np.s_[: below.shape[0], : below.shape[1]]
            below[:] = below + (yuv[::down, ::across, index][inside] - below) * weight[inside] + 0.5

    def trace(self, inside: NDArray[np.bool_], x: int, y: int, color: Color, thickness: int) -> None:
        """Draw a line just outside a shape, whose (h, w) pixels have their corner at (x, y) in the frame."""
        shape = np.pad(inside, thickness)
        rows, columns = np.divmod(np.flatnonzero(dilated(shape, thickness) & ~shape), shape.shape[1])
        rows, columns = rows + (y - thickness), columns + (x - thickness)
        seen = (rows >= 0) & (rows < self.size[1]) & (columns >= 0) & (columns < self.size[0])
        samples = self.format.samples(color) + 0.5
        for plane, (across, down), value in zip(self.planes, self.format.steps, samples, strict=True):
            plane[rows[seen] // down, columns[seen] // across] = value

    def tag(self, text: str, x: float, bottom: float, color: Color, height: int) -> Box:
        """Black text on a coloured plate, moved into the frame if need be. Returns the plate."""
        ink = _lettering(text, height)
        rows, columns = ink.shape
        left = round(max(min(x, self.size[0] - columns), 0))
        top = round(max(min(bottom, self.size[1]) - rows, 0))
        plate = Box(left, top, columns, rows)
        self.fill(plate, color)
        self.blend(left, top, BLACK, ink)
        return plate


def dilated(shape: NDArray[np.bool_], radius: int) -> NDArray[np.bool_]:
    """Every pixel within `radius` of the shape along both axes."""
    grown = shape.copy()
    for lines in grown, grown.T:
        reached = 0
        while step := min(reached + 1, radius - reached):
            lines[step:] |= lines[:-step]
            lines[:-step] |= lines[step:]
            reached += step
    return grown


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
