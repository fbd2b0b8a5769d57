"""From the fused peak to a box: the parts' displacements and the shape each correct it."""

import numpy as np

from keepsight.trackers.stp.fusion import Verdict
from keepsight.trackers.stp.shape import Segmentation
from keepsight.trackers.stp.stretch import Sightings, stretch
from keepsight.trackers.stp.zone import Pair

# The shares of a measured change that the box takes in one frame.
SCALE_RATE = 0.7  # from the parts
ASPECT_RATE = 0.45  # from the parts
SHAPE_SIZE_RATE = 0.3
SHAPE_CENTER_RATE = 0.5
SLACK = 0.15  # the shape is too coarse to tell a smaller relative change
BLOB_MARGIN = 0.1  # a blob is measured up to this much larger than its true box, if it fills the corners
MAX_SHAPE_GROWTH = 0.05  # a frame, towards a clear blob that overflows the box
SURE = (0.3, 0.8)  # the confidences at which the parts have no say in the box, and their full say


def fit_box(
    verdict: Verdict, size: Pair, sightings: Sightings | None, shape: Segmentation | None
) -> tuple[Pair, Pair]:
    """The new centre in cells, and the factors on `size`. The shape has more say as the parts match less."""
    center, growth = verdict.peak, np.zeros(2)
    if sightings is not None:
        shift, factors = stretch(sightings)
        say = np.interp(verdict.confidence, SURE, (0, 1))
        center, growth = center + say * shift, say * np.log(factors)
        growth = SCALE_RATE * growth.mean() + ASPECT_RATE * (growth - growth.mean())
    if shape is not None:
        blob_center, blob_size, clarity = shape.fit(center, size)
        trust, excess = clarity * max(1 - verdict.response, 0), np.log(blob_size / size)
        move = _past((blob_center - center) / size, SLACK / 2)
        center = center + trust * SHAPE_CENTER_RATE * size * move
        growth += trust * SHAPE_SIZE_RATE * _past(excess, SLACK)
        if clarity == 1:  # parts see the still background too, so they report only part of a growth
            growth = np.maximum(growth, np.minimum(excess - BLOB_MARGIN, MAX_SHAPE_GROWTH))
    return center, np.exp(growth)


def _past(change: Pair, slack: float) -> Pair:
    return change - np.clip(change, -slack, slack)
