"""From the network's maps to the best places in a search window."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from keepsight.geometry import Box
from keepsight.trackers.hybrid.appearance import Floats, SearchFeatures
from keepsight.trackers.hybrid.settings import HybridSettings
from keepsight.trackers.hybrid.window import CELL_CENTERS, CROP, TARGET, middle
from keepsight.trackers.peaks import highest_cell

PEAK_RADIUS = 2  # cells that belong to one candidate, on each side of its peak
_FROM_CENTER = ((CELL_CENTERS - CROP / 2) / TARGET) ** 2
_SQUARED_DISTANCE = _FROM_CENTER + _FROM_CENTER[:, None]  # target sides


@dataclass(frozen=True)
class Candidate:
    """A place that may be the target."""

    box: Box
    score: float  # 0..1: an estimate of the box's IoU with the target
    features: SearchFeatures  # of the window in which it was found
    ranks: Floats  # of that window's scored cells
    prior: float = 1.0  # 0..1: how well it fits the target's motion
    is_blob: bool = False  # the network knew it poorly, and the box is that of the target's colours


def find_candidates(
    features: SearchFeatures, color_match: Floats, distance_penalty: float, settings: HybridSettings
) -> Iterator[Candidate]:
    """The places that parts, filter, colours and distance favour together, best first and without end."""
    cells = middle(features.window.extent.scored)
    scores = features.votes + settings.filter_share * (features.response - features.votes)
    ranks = (
        scores
        * np.exp(-distance_penalty * _SQUARED_DISTANCE[cells, cells])
        * color_match**settings.color_power
    )
    remaining = ranks.copy()
    while True:
        column, row = highest_cell(remaining)
        near = _around(row, 1), _around(column, 1)
        weights = np.square(scores[near] + 1e-3)
        x, y, width, height = ((features.boxes[:, *near] * weights).sum((1, 2)) / weights.sum()).tolist()
        box = features.window.to_frame(Box.around((x, y), (width, height)))
        yield Candidate(box, float(scores[near].max()), features, ranks)
        remaining[_around(row, PEAK_RADIUS), _around(column, PEAK_RADIUS)] = -1


def _around(index: int, radius: int) -> slice:
    return slice(max(index - radius, 0), index + radius + 1)
