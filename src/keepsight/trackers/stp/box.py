"""From the fused peak to a box: the parts' displacements and the shape each correct it."""

from typing import NamedTuple

import numpy as np

from keepsight.trackers.stp.affine import PartMatches, fit_affine
from keepsight.trackers.stp.fusion import FusedPeak
from keepsight.trackers.stp.shape import Segmentation
from keepsight.trackers.stp.zone import Pair

# The shares of a measured change that the box takes in one frame.
SCALE_RATE = 0.7  # from the parts
ASPECT_RATE = 0.45  # from the parts
SHAPE_SIZE_RATE = 0.3
SHAPE_CENTER_RATE = 0.5
DEAD_ZONE = 0.15  # the shape is too coarse to tell a smaller relative change
EDGE_MARGIN = 0.03  # of the box's side: the error in a clear blob's extent
MAX_SHAPE_GROWTH = 0.05  # a frame, towards a clear blob that overflows the box
CONFIDENCE_RAMP = (0.3, 0.8)  # the parts' weight in the box rises from 0 to 1 over these confidences


class BoxFit(NamedTuple):
    """The new box, in relation to the search zone and the previous box."""

    center: Pair  # cells
    growth: Pair  # the factors on the width and the height
    clear: bool  # whether the target's shape stood out fully from its surroundings


def fit_box(
    estimate: FusedPeak, size: Pair, matches: PartMatches | None, shape: Segmentation | None
) -> BoxFit:
    """Turn the fused peak into the new box. The shape model has more weight as the parts match less.

    Args:
        estimate: The peak of the fused votes.
        size: The previous box's width and height, in cells.
        matches: Where the parts were found, or None to ignore them.
        shape: The segmentation of this frame, or None to ignore it.
    """
    center, growth, clear = estimate.peak, np.zeros(2), False
    if matches is not None:
        shift, factors = fit_affine(matches)
        weight = float(np.interp(estimate.confidence, CONFIDENCE_RAMP, (0, 1)))
        center, growth = center + weight * shift, weight * np.log(factors)
        growth = SCALE_RATE * growth.mean() + ASPECT_RATE * (growth - growth.mean())
    if shape is not None:
        blob = shape.fit(center, size)
        weight = blob.separation * max(1 - estimate.response, 0)
        move = _soft_threshold((blob.center - center) / size, DEAD_ZONE / 2)
        center = center + weight * SHAPE_CENTER_RATE * size * move
        growth += weight * SHAPE_SIZE_RATE * _soft_threshold(np.log(blob.size / size), DEAD_ZONE)
        clear = blob.separation == 1
        if clear:  # the parts report only some of a growth, so a clear shape overrules them
            growth = np.maximum(
                growth, np.minimum(np.log(blob.extent / size) - EDGE_MARGIN, MAX_SHAPE_GROWTH)
            )
    return BoxFit(center, np.exp(growth), clear)


def _soft_threshold(change: Pair, threshold: float) -> Pair:
    return change - np.clip(change, -threshold, threshold)
