"""The target's coarse shape, from its colours and its cells' features, and the box that fits it."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import label, maximum_filter
from torch import Tensor
from torch.nn.functional import pad

from keepsight.features.engines import on_host
from keepsight.trackers.colors import ColorModel, color_bins
from keepsight.trackers.stp.view import POINTS, View
from keepsight.trackers.stp.zone import Map, Pair, resampling, smoothed

COLOR_SHARE = 0.6  # of the chance; the cells' features give the rest
SURROUNDINGS = 5.0  # cells beyond the box that teach what the target is not
FAR_WEIGHT = 0.2  # of the cells farther out
RIDGE = 1.5
SIDE_PER_SPREAD = 3.8  # a filled rectangle is 3.46 standard deviations long, an ellipse 4
RING = 3.0  # cells around a blob in which it must stand out
CLARITY = (0.3, 0.55)  # the leads in chance over that ring which earn no trust and full trust
CORE = 0.25  # the spread of the window that gathers support, in sides of the box
COLOR_FLOOR = 0.45  # about the chance of an unknown colour, which must not vote


class Segmentation(NamedTuple):
    """The chance that each place is the target's, at every half cell."""

    chance: Map
    by_color: Map

    def support(self, size: Pair, cells: int) -> Map:
        """How well the shape fills the core of a box of `size` at each cell."""
        return smoothed(self.chance, size * CORE, cells)

    def color_vote(self, size: Pair, cells: int) -> Map:
        """Where the target's colours stand out. They survive turns and bends that no part has seen."""
        core, wide = (smoothed(self.by_color, size * CORE * factor, cells) for factor in (0.7, 3))
        return np.maximum(core - np.maximum(wide, COLOR_FLOOR), 0)

    def fit(self, center: Pair, size: Pair) -> tuple[Pair, Pair, float]:
        """The centre and size of the blob under a box, and the trust, 0..1, that its clarity earns."""
        line = np.arange(len(self.chance)) / 2
        labels, count = label(self.chance > 0.5)
        covered = np.bincount(labels[_beyond(line, center, size) < 0.1], minlength=count + 1)
        covered[0] = 0
        if not covered.any():
            return center, size, 0.0
        chosen = (covered > np.bincount(labels.ravel()) / 2) | (covered == covered.max())
        blob = chosen[labels]
        mass = self.chance * blob
        profiles = np.stack([mass.sum(0), mass.sum(1)]) / mass.sum()
        center = profiles @ line
        size = SIDE_PER_SPREAD * np.sqrt((profiles * (line - center[:, None]) ** 2).sum(1) + 1 / 48)
        ring = np.sort(self.chance[(_beyond(line, center, size) < RING) & ~maximum_filter(blob, 3)])
        lead = self.chance[blob].mean() - ring[len(ring) * 19 // 20] if len(ring) else 0
        return center, size, float(np.interp(lead, CLARITY, (0, 1)))


class Shape:
    """Colour histograms, and a ridge regression from a cell's features to its being inside the box."""

    def __init__(self, view: View, size: Pair) -> None:
        terms = view.features.shape[2] + 1
        self._colors = ColorModel()
        self._moments = view.features.new_zeros(terms, terms + 1)  # X^T W [X y]
        self.learn(view, view.zone.middle, size, 1.0)

    def learn(self, view: View, center: Pair, size: Pair, rate: float) -> None:
        line = np.arange(len(view.colors)) / POINTS
        beyond = _beyond(line, center, size)
        across, down = ((line - center[:, None]) / (size[:, None] / 2 + 0.25)) ** 2
        inside = np.maximum(1 - across - down[:, None], 0)
        self._colors.learn(
            color_bins(view.colors), inside, (beyond > 0) * (beyond < SURROUNDINGS) * 1.0, rate
        )

        beyond = beyond[::POINTS, ::POINTS].reshape(-1, 1)
        table = pad(view.features.flatten(0, 1), (0, 2), value=1.0)
        table[:, -1:] = table.new_tensor(np.clip(0.5 - beyond, 0, 1))
        weighted = table[:, :-1] * table.new_tensor(np.where(beyond < SURROUNDINGS, 1, FAR_WEIGHT))
        self._moments = self._moments.addmm(weighted.T, table, beta=1 - rate, alpha=rate)
        gram = self._moments[:, :-1] + table.new_full((len(self._moments),), RIDGE).diag()
        self._weights: Tensor = torch.cholesky_solve(self._moments[:, -1:], torch.linalg.cholesky(gram))[:, 0]

    def segment(self, view: View) -> Segmentation:
        cells = view.zone.cells
        shrink, enlarge = (resampling(points, 2 * cells - 1) for points in (len(view.colors), cells))
        by_color = shrink @ self._colors.chance(color_bins(view.colors)) @ shrink.T
        by_features = enlarge @ on_host(view.features @ self._weights[:-1] + self._weights[-1]) @ enlarge.T
        return Segmentation(np.clip(COLOR_SHARE * by_color + (1 - COLOR_SHARE) * by_features, 0, 1), by_color)


def _beyond(line: Pair, center: Pair, size: Pair) -> Map:
    """How far outside a box each point of the grid `line` x `line` lies; negative inside."""
    across, down = (np.abs(line - center[:, None]) - size[:, None] / 2).astype(np.float32)
    return np.maximum(across, down[:, None])  # type: ignore[no-any-return]
