"""The target's coarse shape, from its colours and its cells' features, and the box that fits it."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import label, maximum_filter
from torch import Tensor
from torch.nn.functional import pad

from keepsight.features.engines import on_host
from keepsight.trackers.colors import ColorModel, color_bins
from keepsight.trackers.stp.features import POINTS, SearchFeatures
from keepsight.trackers.stp.zone import Map, Pair, resampling, smoothed

COLOR_SHARE = 0.6  # of the foreground probability; the cells' features give the rest
SURROUNDINGS = 5.0  # cells beyond the box that are learned as background
FAR_WEIGHT = 0.2  # of the cells farther out
RIDGE = 1.5
SIDE_PER_SIGMA = 3.8  # a filled rectangle is 3.46 standard deviations long, an ellipse 4
RING = 3.0  # cells around a blob in which it must stand out
SEPARATION_RAMP = (0.3, 0.55)  # margins of probability over that ring, for a separation of 0 and of 1
CORE = 0.25  # the sigma of the window that measures support, in sides of the box
COLOR_FLOOR = 0.45  # about the probability of an unknown colour, which must not vote


class Blob(NamedTuple):
    """The foreground under a box. Positions and lengths are x and y, in cells."""

    center: Pair
    size: Pair  # from its moments: steady, but up to a tenth off, as its outline is unknown
    extent: Pair  # from edge to edge: right for any outline, but only if the edges are clear
    separation: float  # how far it stands out from its surroundings, 0..1


class Segmentation(NamedTuple):
    """The probability that each place belongs to the target, at every half cell.

    Attributes:
        probability: (2 cells - 1, 2 cells - 1), from colours and features together.
        by_color: The same, from colours alone.
    """

    probability: Map
    by_color: Map

    def support(self, size: Pair, cells: int) -> Map:
        """(cells, cells): the mean probability in the core of a box of `size` cells, placed on each cell."""
        return smoothed(self.probability, size * CORE, cells)

    def color_vote(self, size: Pair, cells: int) -> Map:
        """(cells, cells): where a box of `size` cells has more of the target's colours than its surroundings.

        Colours survive rotations and deformations that no part has learned.
        """
        core, wide = (smoothed(self.by_color, size * CORE * factor, cells) for factor in (0.7, 3))
        return np.maximum(core - np.maximum(wide, COLOR_FLOOR), 0)

    def fit(self, center: Pair, size: Pair) -> Blob:
        """Measure the foreground blob under the box at `center` with `size`, both in cells.

        Without a blob, the result is the box as it was given, with a separation of 0.
        """
        line = np.arange(len(self.probability)) / 2
        labels, count = label(self.probability > 0.5)
        covered = np.bincount(labels[_signed_distance(line, center, size) < 0.1], minlength=count + 1)
        covered[0] = 0
        if not covered.any():
            return Blob(center, size, size, 0.0)
        chosen = (covered > np.bincount(labels.ravel()) / 2) | (covered == covered.max())
        blob = chosen[labels]
        mass = self.probability * blob
        profiles = np.stack([mass.sum(0), mass.sum(1)]) / mass.sum()
        center = profiles @ line
        size = SIDE_PER_SIGMA * np.sqrt((profiles * (line - center[:, None]) ** 2).sum(1) + 1 / 48)
        with_edge = maximum_filter(blob, 3)
        extent = np.array([_length_above_half((self.probability * with_edge).max(axis)) for axis in (0, 1)])
        ring = np.sort(self.probability[(_signed_distance(line, center, size) < RING) & ~with_edge])
        margin = self.probability[blob].mean() - ring[len(ring) * 19 // 20] if len(ring) else 0
        return Blob(center, size, extent / 2, float(np.interp(margin, SEPARATION_RAMP, (0, 1))))


class ShapeModel:
    """Segments the target by colour histograms, and by a ridge regression on each cell's features.

    Args:
        view: Features with the target on the middle cell.
        size: The box's width and height, in cells.
    """

    def __init__(self, view: SearchFeatures, size: Pair) -> None:
        terms = view.features.shape[2] + 1
        self._colors = ColorModel()
        self._moments = view.features.new_zeros(terms, terms + 1)  # X^T W [X y]
        self.learn(view, view.zone.middle, size, 1.0)

    def learn(self, view: SearchFeatures, center: Pair, size: Pair, rate: float) -> None:
        """Learn the box at `center` with `size`, in cells, as foreground. A `rate` of 1 forgets the past."""
        line = np.arange(len(view.colors)) / POINTS
        distance = _signed_distance(line, center, size)
        across, down = ((line - center[:, None]) / (size[:, None] / 2 + 0.25)) ** 2
        inside = np.maximum(1 - across - down[:, None], 0)
        self._colors.learn(
            color_bins(view.colors), inside, (distance > 0) * (distance < SURROUNDINGS) * 1.0, rate
        )

        distance = distance[::POINTS, ::POINTS].reshape(-1, 1)
        table = pad(view.features.flatten(0, 1), (0, 2), value=1.0)
        table[:, -1:] = table.new_tensor(np.clip(0.5 - distance, 0, 1))
        weighted = table[:, :-1] * table.new_tensor(np.where(distance < SURROUNDINGS, 1, FAR_WEIGHT))
        self._moments = self._moments.addmm(weighted.T, table, beta=1 - rate, alpha=rate)
        gram = self._moments[:, :-1] + table.new_full((len(self._moments),), RIDGE).diag()
        self._weights: Tensor = torch.cholesky_solve(self._moments[:, -1:], torch.linalg.cholesky(gram))[:, 0]

    def segment(self, view: SearchFeatures) -> Segmentation:
        """The foreground probabilities over the search zone of `view`."""
        cells = view.zone.cells
        shrink, enlarge = (resampling(points, 2 * cells - 1) for points in (len(view.colors), cells))
        by_color = shrink @ self._colors.foreground_probability(color_bins(view.colors)) @ shrink.T
        by_features = enlarge @ on_host(view.features @ self._weights[:-1] + self._weights[-1]) @ enlarge.T
        return Segmentation(np.clip(COLOR_SHARE * by_color + (1 - COLOR_SHARE) * by_features, 0, 1), by_color)


def _length_above_half(profile: Map) -> float:
    """Over how many steps a line of probabilities is above 0.5, with each crossing interpolated."""
    low, high = np.sort([profile[:-1], profile[1:]], axis=0)
    return float(np.clip((high - 0.5) / (high - low + 1e-6), 0, 1).sum())


def _signed_distance(line: Pair, center: Pair, size: Pair) -> Map:
    """How far outside a box each point of the grid `line` x `line` lies; negative inside."""
    across, down = (np.abs(line - center[:, None]) - size[:, None] / 2).astype(np.float32)
    return np.maximum(across, down[:, None])  # type: ignore[no-any-return]
