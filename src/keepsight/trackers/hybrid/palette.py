"""A coarse summary of a target's colours that changes little with the light, to tell it from strangers."""

import numpy as np
from numpy.typing import NDArray

from keepsight.features.picture import Picture
from keepsight.geometry import Box

SIDE = 12  # samples
CORE = 0.8  # the share of the box's sides that is sampled
TINTS, SHADES = 9, 4  # bins for each of two colour ratios, and for brightness
_RATIOS = np.array([[3, 0, -3], [-2.5, 5, -2.5]], np.float32)  # of log red, green and blue
Palette = NDArray[np.float32]


def palette_of(picture: Picture, box: Box) -> Palette:
    """A histogram that sums to 1. Each sample is shared between its neighbouring bins."""
    colors = picture.crop(box.scaled(CORE), (SIDE, SIDE)).reshape(-1, 3) + np.float32(
        8
    )  # dark pixels are noisy
    warm, green = (_shares(tint + TINTS // 2, TINTS) for tint in _RATIOS @ np.log(colors).T)
    shade = _shares(colors.mean(1) * ((SHADES - 1) / 263), SHADES)
    return np.asarray((warm[:, None] * green).reshape(-1, SIDE**2) @ shade.T / SIDE**2, np.float32)


def bhattacharyya(a: Palette, b: Palette) -> float:
    """The Bhattacharyya coefficient: 1 for the same colours, 0 for none in common."""
    return float(np.sqrt(a * b).sum())


def _shares(places: NDArray[np.float32], bins: int) -> NDArray[np.float32]:
    shares: NDArray[np.float32] = np.maximum(
        1 - abs(places.clip(0, bins - 1) - np.arange(bins, dtype=np.float32)[:, None]), 0
    )
    return shares
