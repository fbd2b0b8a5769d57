"""Shapes with known outlines, and a tracker that outlines them exactly."""

from dataclasses import replace

import numpy as np
from footage import ColorTracker

from keepsight.geometry import Box
from keepsight.mask import Mask


def turned_bar(degrees, length=60, width=16, center=(48, 48), size=96, rounded=False):
    """The pixels of a rectangle, or of the ellipse in it, turned clockwise."""
    y, x = np.indices((size, size)) + 0.5
    turned = (x - center[0] + 1j * (y - center[1])) * np.exp(-1j * np.radians(degrees))
    along, across = np.abs(turned.real) / length * 2, np.abs(turned.imag) / width * 2
    return (np.hypot if rounded else np.maximum)(along, across) <= 1


class ShapeTracker(ColorTracker):
    """With `masks`, it also gives the pixels of the target's colour."""

    def __init__(self, masks=False, color="rgb"):
        super().__init__(color)
        self._masks = masks

    @property
    def makes_masks(self):
        return self._masks

    def _outline(self, still, box):
        pixels = still.crop(Box(0, 0, *still.size), still.size)
        return Mask.from_array(np.abs(pixels - self._target).sum(-1) < 130)

    def _start(self, still, box):
        yield from super()._start(still, box)
        self.mask = self._outline(still, box) if self._masks else None

    _correct = _start

    def _follow(self, still):
        result = yield from super()._follow(still)
        return replace(result, mask=self._outline(still, result.box)) if self._masks else result
