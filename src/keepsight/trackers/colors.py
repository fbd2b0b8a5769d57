"""Telling a target's pixels from its surroundings' by colour alone."""

import numpy as np
from numpy.typing import NDArray

from keepsight.features.engines import Array, library_of

BITS = 4  # kept of each channel
BINS = 1 << 3 * BITS
UNSEEN = 1e-4  # the share of pixels below which a colour counts as unknown


def color_bins(pixels: Array) -> Array:
    """Each pixel's histogram bin: (..., 3) uint8 -> (...) int64, as an array or a tensor."""
    xp = library_of(pixels)
    levels = xp.asarray(pixels >> 8 - BITS, dtype=xp.int64)
    return levels[..., 0] << 2 * BITS | levels[..., 1] << BITS | levels[..., 2]


class ColorModel:
    """Running histograms of the target's colours and of its surroundings'."""

    def __init__(self) -> None:
        self._histograms = np.zeros((2, BINS), np.float32)
        self.probabilities = np.full(BINS, 0.5, np.float32)  # by bin, as `foreground_probability` gives them

    def learn(
        self, bins: NDArray[np.intp], target: NDArray[np.floating], around: NDArray[np.floating], rate: float
    ) -> None:
        """Blend in one picture. `target` and `around` weigh each of its pixels; `rate` 1 forgets the past."""
        for histogram, weights in zip(self._histograms, (target, around), strict=True):
            counts = np.bincount(bins.ravel(), weights.ravel(), BINS)
            if (total := counts.sum()) > 0:
                histogram += rate * (counts / total - histogram)
        self._histograms[self._histograms < 1e-12] = 0  # subnormal numbers are slow
        self.probabilities = (self._histograms[0] + UNSEEN) / (self._histograms.sum(0) + 2 * UNSEEN)

    def foreground_probability(self, bins: NDArray[np.intp]) -> NDArray[np.float32]:
        """How likely each pixel is to be the target's, at even prior odds: 0.5 for an unknown colour."""
        return self.probabilities[bins]
