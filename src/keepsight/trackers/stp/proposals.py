"""Learning new parts from one view of the target."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import torch
from torch import Tensor

from keepsight.features.engines import on_host
from keepsight.trackers.stp.affine import refined_peaks
from keepsight.trackers.stp.classifiers import Cells, balanced, one_against_all, patches, responses
from keepsight.trackers.stp.features import SearchFeatures
from keepsight.trackers.stp.settings import StpSettings
from keepsight.trackers.stp.zone import Map, Pair, smoothed

INSET = 0.75  # cells from the box's edge to a positive patch's centre; parts on the edge learn the background
MARGIN = 0.25  # and to a negative one's


class Role(Enum):
    """A part's standing, which it earns by agreeing with the final peak."""

    CANDIDATE = "candidate"  # is monitored
    RELIABLE = "reliable"  # is monitored, and votes
    GOLD = "gold"  # votes for ever


@dataclass(eq=False)
class Part:
    """A linear classifier for one patch of the target, which votes for the target's centre."""

    weights: Tensor  # theta, (side, side, C); they never change
    offset: tuple[int, int]  # cells right of and below the target's centre
    place: Pair  # where its response peaked, from that centre, in widths and heights of the box
    role: Role = Role.CANDIDATE
    monitored: int = 0  # frames since the last review
    agreed: int = 0  # those of them in which it voted near the final peak

    def __post_init__(self) -> None:
        self.side = len(self.weights)


def propose(view: SearchFeatures, size: Pair, settings: StpSettings) -> list[Part]:
    """Learn candidate parts: at each grid point in the box, the smallest one that is discriminative.

    Args:
        view: Features with the target on the middle cell.
        size: The box's width and height, in cells.
        settings: The tracker's settings.
    """
    features, middle = view.features, settings.cells // 2
    offsets: Cells = np.indices(features.shape[:2])[::-1].reshape(2, -1).T - middle
    on_grid = (offsets % settings.grid == 0).all(1)
    outside = (np.abs(offsets) > size / 2 + MARGIN).any(1)
    reach = np.maximum(size / 2 - INSET, 0).astype(np.intp).clip(max=middle)
    positives = offsets[((np.abs(offsets) <= reach) & ((offsets + reach) % settings.grid == 0)).all(1)]
    by_edge_density = np.argsort(-_edge_density(view).ravel()[on_grid & outside], kind="stable")
    cells = (
        np.concatenate([positives, offsets[on_grid & outside][by_edge_density[: settings.negatives]]])
        + middle
    )

    parts: list[Part] = []
    waiting = np.arange(len(positives))
    for side in sorted(settings.part_sides):
        data = patches(features, cells, side).flatten(1) / side
        weights = balanced(one_against_all(data, len(positives), settings.ridge), data) / side
        weights = weights.view(len(positives), side, side, -1)[torch.as_tensor(waiting)]
        maps = on_host(responses(features, weights))
        peaks, own = refined_peaks(maps, cells[waiting])
        admitted = own > settings.admission * (maps.reshape(len(maps), -1) * outside).max(1)
        admitted |= side == max(settings.part_sides)  # the box must be covered; the review will judge them
        for index in np.flatnonzero(admitted):
            x, y = positives[waiting[index]].tolist()
            parts.append(Part(weights[index].clone(), (x, y), (peaks[index] - middle) / size))
        if not len(waiting := waiting[~admitted]):
            break
    return parts


def _edge_density(view: SearchFeatures) -> Map:
    grey = view.colors[::2, ::2].sum(2, dtype=np.float32)
    return smoothed(np.hypot(*np.gradient(grey)), np.ones(2), view.zone.cells)
