"""Joining the pathways' votes into one centre."""

import math
from typing import NamedTuple

import numpy as np

from keepsight.trackers.peaks import highest_cell, parabolic_peak
from keepsight.trackers.stp.settings import StpSettings
from keepsight.trackers.stp.shape import Segmentation
from keepsight.trackers.stp.zone import Map, Pair, distances

PEAK_RATE = 0.05  # a frame, at which F's scale follows its peak
MIN_PEAK = 0.1  # below this, F is noise that must not be scaled up
SPEED_RATE = 0.2  # a frame


class FusedPeak(NamedTuple):
    """The centre that the pathways chose together, and the evidence for it."""

    peak: Pair  # cells
    response: float  # F there, unscaled, or C if that votes alone: about 1 on a frame that was learned from
    confidence: float  # 0..1
    maps: dict[str, Map]  # each (cells, cells), for `insight`


class Fusion:
    """Joins the votes of each frame. It remembers F's usual peak and the target's recent speed."""

    def __init__(self, settings: StpSettings) -> None:
        self.settings = settings
        self._mean_peak = 0.0  # F's usual peak
        self._speed = 1.0  # cells a frame

    def fuse(self, parts: Map, convnet: Map | None, shape: Segmentation | None, size: Pair) -> FusedPeak:
        """Find the peak of P = (alpha F + (1 - alpha) C) M.

        Args:
            parts: F, as (cells, cells).
            convnet: C, as (cells, cells), or None while the ConvNetPart does not vote.
            shape: This frame's segmentation, which weights the votes and adds its own; or None.
            size: The box's width and height, in cells.
        """
        settings, cells = self.settings, len(parts)
        highest = max(float(parts.max()), MIN_PEAK)
        self._mean_peak = self._mean_peak or highest
        maps: dict[str, Map] = {"FilterParts": np.maximum(parts / np.float32(self._mean_peak), 0)}
        votes, response = maps["FilterParts"], parts
        if convnet is not None:
            maps["ConvNetPart"] = np.maximum(convnet, 0)
            alpha, response = (settings.parts_share, parts) if settings.pathways == "both" else (0, convnet)
            votes = alpha * votes + (1 - alpha) * maps["ConvNetPart"]
        scores: Map = votes
        if shape is not None:
            scores = votes * np.sqrt(shape.support(size, cells))
            scores += settings.color_vote * shape.color_vote(size, cells)
        middle = np.full(2, float(cells // 2))
        decay = settings.mask_decay + settings.mask_growth * self._speed
        maps["fused"] = (scores + settings.inertia) * uncertainty_mask(cells, decay)
        if not scores.any():
            return FusedPeak(middle, 0.0, 0.0, maps)

        # The mask selects one local maximum. That is located without the mask, which would bias it inwards.
        column, row = _local_maximum(scores, highest_cell(maps["fused"]))
        peak = np.array(parabolic_peak(scores, (column, row)))
        confidence = min(float(votes[row, column]), 1.0)
        if confidence > settings.present_above:
            self._mean_peak += PEAK_RATE * (highest - self._mean_peak)
        self._speed += SPEED_RATE * (float(np.hypot(*(peak - middle))) - self._speed)
        return FusedPeak(peak, max(float(response[row, column]), 0.0), confidence, maps)


def uncertainty_mask(cells: int, decay: float) -> Map:
    """The paper's M, as (cells, cells): 1 on the middle cell, and 1 / e at `decay` cells from it."""
    mask: Map = np.exp(distances(cells, np.full(2, cells // 2)) / -decay)
    return mask


def peak_distance(first: Map, second: Map) -> float:
    """The distance in cells between the peaks of two (cells, cells) maps."""
    return math.dist(*(parabolic_peak(votes, highest_cell(votes)) for votes in (first, second)))


def _local_maximum(scores: Map, cell: tuple[int, int]) -> tuple[int, int]:
    left, top = (max(index - 1, 0) for index in cell)
    column, row = highest_cell(scores[top : cell[1] + 2, left : cell[0] + 2])
    return left + column, top + row
