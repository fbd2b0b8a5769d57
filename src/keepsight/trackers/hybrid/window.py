"""The search window: which part of a frame the network sees.

Places in it are in window units, of which it has 128 a side whatever the search image's size in pixels.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keepsight.geometry import Box

CROP = 128  # window units a side
STRIDE = 8  # window units a cell; cell i is centred on unit i x STRIDE
CELLS = CROP // STRIDE
CELL_CENTERS = np.arange(CELLS, dtype=np.float32) * STRIDE + 0.5
TARGET = 38.0  # window units: the geometric mean of the target's sides
PART_GRID = 8  # parts a side; the outermost ring lies outside the box
PARTS = PART_GRID**2
EMBEDDING = 64  # channels that describe a cell or a part
FILTER_SIDE = 5  # cells
HIDDEN_SCALES = (1, 1, 2, 4)  # values a cell's side, in each of the maps that a mask is decoded from


class Extent(NamedTuple):
    """How much of a window is worked on, as the cells a side of a square in its middle."""

    encoded: int  # what the search image shows
    scored: int  # what the head gives a score and a box


WHOLE = Extent(CELLS, CELLS)
CENTRAL = Extent(CELLS, 10)  # as exact for a target near the middle, in 85% of the time
NARROW = Extent(12, 12)  # a little less exact, in 60% of the time


def window_size(width: float, height: float) -> tuple[float, float]:
    """The window for a target of this size. It takes up half of the target's elongation."""
    side = math.sqrt(width * height) * CROP / TARGET
    stretch = (width / height) ** 0.25
    return side * stretch, side / stretch


def middle(cells: int) -> slice:
    """The rows, and the columns, of a square of `cells` a side in the middle of the window."""
    return slice((CELLS - cells) // 2, (CELLS + cells) // 2)


@dataclass(frozen=True)
class Window:
    region: Box  # of all 16 x 16 cells, in the frame
    extent: Extent = WHOLE

    @classmethod
    def around(cls, target: Box, extent: Extent = WHOLE) -> "Window":
        return cls(Box.around(target.center, window_size(*target.size)), extent)

    def to_crop(self, box: Box) -> Box:
        """From the frame's pixels to window units."""
        across, down = CROP / self.region.width, CROP / self.region.height
        x, y = box.x - self.region.x, box.y - self.region.y
        return Box(x * across, y * down, box.width * across, box.height * down)

    def to_frame(self, box: Box) -> Box:
        """From window units to the frame's pixels."""
        across, down = self.region.width / CROP, self.region.height / CROP
        x, y = self.region.x + box.x * across, self.region.y + box.y * down
        return Box(x, y, box.width * across, box.height * down)

    @property
    def target_size(self) -> tuple[float, float]:
        """The width and height, in window units, of the box that the window was put around."""
        stretch = math.sqrt(self.region.width / self.region.height)
        return TARGET * stretch, TARGET / stretch

    @property
    def image_region(self) -> Box:
        """The part of the frame that the search image shows."""
        return self.region.scaled(self.extent.encoded / CELLS)

    @property
    def scored_region(self) -> Box:
        """The part of the frame that the scored cells cover."""
        corner, span = (middle(self.extent.scored).start - 0.5) * STRIDE + 0.5, self.extent.scored * STRIDE
        return self.to_frame(Box(corner, corner, span, span))
