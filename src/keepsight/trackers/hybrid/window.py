"""The search window: which part of a frame the network sees, and at what size."""

import math
from dataclasses import dataclass

from keepsight.geometry import Box

CROP = 128  # pixels a side
STRIDE = 8  # crop pixels a cell; cell i is centred on pixel i x STRIDE
CELLS = CROP // STRIDE
TARGET = 38.0  # crop pixels: the geometric mean of the target's sides
PART_GRID = 8  # parts a side; the outermost ring lies outside the box
PARTS = PART_GRID**2
EMBEDDING = 64  # channels that describe a cell or a part
FILTER_SIDE = 5  # cells


def window_size(width: float, height: float) -> tuple[float, float]:
    """The window for a target of this size. It takes up half of the target's elongation."""
    side = math.sqrt(width * height) * CROP / TARGET
    stretch = (width / height) ** 0.25
    return side * stretch, side / stretch


@dataclass(frozen=True)
class Window:
    region: Box  # in the frame

    @classmethod
    def around(cls, target: Box) -> "Window":
        return cls(Box.around(target.center, window_size(*target.size)))

    def to_crop(self, box: Box) -> Box:
        across, down = CROP / self.region.width, CROP / self.region.height
        x, y = box.x - self.region.x, box.y - self.region.y
        return Box(x * across, y * down, box.width * across, box.height * down)

    def to_frame(self, box: Box) -> Box:
        across, down = self.region.width / CROP, self.region.height / CROP
        x, y = self.region.x + box.x * across, self.region.y + box.y * down
        return Box(x, y, box.width * across, box.height * down)

    @property
    def cells(self) -> Box:
        """The part of the frame that the cells cover."""
        return self.to_frame(Box(0.5 - STRIDE / 2, 0.5 - STRIDE / 2, CROP, CROP))
