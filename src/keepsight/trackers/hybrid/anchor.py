"""Following a target whose look has not changed, by aligning its pixels (Lucas and Kanade).

Where it applies, it is far steadier than the network and costs a twentieth as much.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.features.picture import Picture
from keepsight.geometry import Box

SIDE = 20  # patch pixels
SAMPLED = 2 * SIDE + 2
FLAT = 0.5  # grey levels: a patch with less contrast has nothing to align
MARGIN = 1.1  # so that the patch has the target's outline
LONGEST_STEP = 3.0  # patch pixels; the linear model holds no further
SETTLED_STEP = 0.6  # after a smaller step, a second is not worth its time
_LINE = np.linspace(-0.5, 0.5, SIDE, dtype=np.float32)
_TAPER = np.outer(np.cos(_LINE * 2.4), np.cos(_LINE * 2.4))
# Halves the sampled patch, smoothing it with the taps 1 3 3 1.
_SHRINK = (
    np.maximum(2 - abs(np.arange(SAMPLED) - (2 * np.arange(SIDE)[:, None] + 1.5)), 0).astype(np.float32) / 4
)


class Alignment(NamedTuple):
    box: Box
    change: float  # what motion does not explain, as a share of the patch's contrast


class Anchor:
    """A grey patch of the target. Later frames are all aligned to this one, so errors do not add up."""

    def __init__(self, picture: Picture, box: Box) -> None:
        self._patch = patch = _patch(picture, box)
        self._contrast = float(np.square((patch - patch.mean()) * _TAPER).sum())
        down, across = np.gradient(patch)
        motions = [across, down, across * _LINE, down * _LINE[:, None], np.full_like(patch, 10)]
        self._basis = (np.array(motions) * _TAPER).reshape(len(motions), -1)
        normal = self._basis @ self._basis.T
        self._inverse = np.linalg.inv(normal + np.eye(len(motions)) * (1e-3 * normal[:2, :2].trace() + 1))

    def align(self, picture: Picture, box: Box) -> Alignment:
        """The best fit near `box`, in position and size, whatever the brightness."""
        for _ in range(2):
            difference = ((self._patch - _patch(picture, box)) * _TAPER).ravel()
            explained = self._basis @ difference
            solution = self._inverse @ explained
            x, y, wider, taller, _ = solution.tolist()
            step = max(abs(x), abs(y), abs(wider) / 2, abs(taller) / 2)
            if step > LONGEST_STEP or self._contrast < (FLAT * SIDE) ** 2:
                return Alignment(box, math.inf)
            across, down = (2 * side / SAMPLED for side in box.size)
            center = box.center[0] + x * across * MARGIN, box.center[1] + y * down * MARGIN
            box = Box.around(center, (box.width + wider * across, box.height + taller * down))
            if step < SETTLED_STEP:
                break
        residual = float(difference @ difference - solution @ explained)
        return Alignment(box, math.sqrt(max(residual, 0) / self._contrast))


def _patch(picture: Picture, box: Box) -> NDArray[np.float32]:
    grey = picture.brightness(box.scaled(MARGIN), (SAMPLED, SAMPLED))
    return np.asarray(_SHRINK @ grey @ _SHRINK.T, np.float32)
