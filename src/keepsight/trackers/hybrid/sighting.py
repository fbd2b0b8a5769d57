"""From one look to the best place in it, and from there to the next box."""

import math
from dataclasses import dataclass

import numpy as np

from keepsight.geometry import Box
from keepsight.trackers.hybrid.appearance import CELL_CENTERS, Floats, Look
from keepsight.trackers.hybrid.settings import HybridSettings
from keepsight.trackers.hybrid.window import CROP, TARGET
from keepsight.trackers.peaks import highest_cell

SURE_DOUBT = 0.065  # the head's doubt about the size, below which its box has full weight
_FROM_CENTER = ((CELL_CENTERS - CROP / 2) / TARGET) ** 2
_SQUARED_DISTANCE = _FROM_CENTER + _FROM_CENTER[:, None]  # target sides


@dataclass(frozen=True)
class Sighting:
    look: Look
    ranks: Floats  # what the choice was made from
    score: float
    box: Box  # by the first parts
    carried_box: Box  # by the recent parts
    certainty: float  # of `box`, 0..1
    rival: float  # the best score well away from it


def best_sighting(look: Look, colors: Floats, nearness: float, settings: HybridSettings) -> Sighting:
    """The cell that parts, filter, colours and distance favour together, averaged with its neighbours."""
    scores = look.votes + settings.filter_share * (look.response - look.votes)
    ranks = scores * np.exp(-nearness * _SQUARED_DISTANCE) * colors**settings.color_power
    column, row = highest_cell(ranks)
    rows, columns = slice(max(row - 1, 0), row + 2), slice(max(column - 1, 0), column + 2)
    weights = np.square(scores[rows, columns] + 1e-3)
    *boxes, doubt = ((look.estimates[:, rows, columns] * weights).sum((1, 2)) / weights.sum()).tolist()
    box, carried = (look.window.to_frame(Box.around(boxes[i : i + 2], boxes[i + 2 : i + 4])) for i in (0, 4))
    certainty = min(1.0, (SURE_DOUBT / doubt) ** 2)
    score = float(scores[rows, columns].max())
    scores[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4] = 0
    return Sighting(look, ranks, score, box, carried, certainty, float(scores.max()))


def next_center(sighting: Sighting) -> list[float]:
    """The first parts' centre as far as it is certain, and otherwise the recent parts'."""
    pull = sighting.certainty
    return [a + pull * (b - a) for a, b in zip(sighting.carried_box.center, sighting.box.center, strict=True)]


def next_size(box: Box, sighting: Sighting, settings: HybridSettings) -> tuple[float, float]:
    """One frame's estimate is noisy, so the size moves only part of the way."""
    carry, pull = (
        settings.size_carry * sighting.score,
        settings.size_pull * sighting.score * sighting.certainty,
    )
    wider, taller = (
        carry * math.log(carried / now) + pull * math.log(framed / now)
        for now, carried, framed in zip(box.size, sighting.carried_box.size, sighting.box.size, strict=True)
    )
    growth, stretch = (wider + taller) / 2, (wider - taller) / 2 * settings.aspect_rate
    return box.width * math.exp(growth + stretch), box.height * math.exp(growth - stretch)
