"""A track whose masks have holes and several pieces, and reach the picture's edge."""

import numpy as np
from footage import SIZE
from shapes import turned_bar

from keepsight import TrackResult
from keepsight.mask import Mask

COUNT, LOST = 10, (4, 5)


def ring(frame):
    """A disc with two holes, an island in one of them, and a piece apart."""
    y, x = np.indices(SIZE[::-1]) + 0.5

    def disc(dx, radius):
        return np.hypot(x - 40 - frame - dx, y - 50) < radius

    return disc(0, 30) & ~disc(-10, 12) & ~disc(16, 5) | disc(-10, 4) | disc(42, 6)


def bar(frame):
    """It turns by 25 degrees a frame."""
    return np.pad(turned_bar(25 * frame, 44, 10, (70, 30)), ((0, 0), (64, 0)))


def outlined_results():
    results, angle = [], None
    for frame in range(COUNT):
        turned = Mask.from_array(bar(frame)).following(angle)
        angle = turned.angle
        for id, label, mask in (0, "ring", Mask.from_array(ring(frame))), (2, "bar", turned):
            present = id == 2 or frame not in LOST
            place = frame, round(frame / 30, 6), id, label, frame == 0
            results.append(TrackResult(mask.box, 0.75, present, *place, mask=mask if present else None))
    return results


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()
