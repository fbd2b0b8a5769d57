"""Following something whose look has changed little, by aligning a grey template to each frame.

Where it applies, it is far steadier than the network and costs a tenth as much.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.trackers.peaks import highest_cell, parabolic_peak

SIZE = 20  # template pixels a side
MARGIN = 1.05  # box sides that the template spans, so that it has the target's outline
SEARCH_RADIUS = 6  # template pixels, for the coarse match
FLAT = 0.5  # grey levels: a template with less contrast has nothing to align
LONGEST_STEP = 3.0  # template pixels; the linear model holds no further
SHORT_STEP = 0.7  # template pixels, within which it is accurate without a coarse match
CLOSE_FIT = 0.35  # the residual below which a fit is worth making exact; interpolation alone leaves 0.3
Floats = NDArray[np.float32]
_SPAN = SIZE + 2 * SEARCH_RADIUS
_LINE = np.linspace(-0.5, 0.5, SIZE, dtype=np.float32)
_PROFILE = np.cos(_LINE * 2.7)
_TAPER = np.outer(_PROFILE, _PROFILE)
_SQUARED_TAPER = np.square(_TAPER).ravel()
_WEIGHTS = _SQUARED_TAPER / _SQUARED_TAPER.sum()
_GRADIENT = np.asarray(np.gradient(np.eye(SIZE), axis=0), np.float32)
# Row i holds the weights along one axis, for a template shifted by i.
_SLIDING = np.array(
    [np.pad(_PROFILE**2 / np.sum(_PROFILE**2), (i, _SPAN - SIZE - i)) for i in range(_SPAN - SIZE + 1)]
)
_PHASES = 16  # steps to a template pixel, at which a searched region is read by Lanczos interpolation
_OFFSETS = (
    np.arange(2 * SEARCH_RADIUS * _PHASES + 1)[:, None, None] / _PHASES
    + np.arange(SIZE)[:, None]
    - np.arange(_SPAN)
)
_LANCZOS = np.sinc(_OFFSETS) * np.sinc(_OFFSETS / 3) * (abs(_OFFSETS) < 3)
_INTERPOLATIONS = np.asarray(_LANCZOS / _LANCZOS.sum(2, keepdims=True), np.float32)


class Alignment(NamedTuple):
    box: Box
    residual: float = math.inf  # what motion does not explain, as a share of the contrast


class TemplateAligner:
    """A grey template. Later frames are all aligned to this one, so errors do not add up."""

    def __init__(self, picture: Picture, box: Box) -> None:
        self._template = template = _sample(picture, box, SIZE)
        self._contrast = _contrast(template)
        self._kernel = (template.ravel() - _WEIGHTS @ template.ravel()) * _WEIGHTS
        down, across = _GRADIENT @ template, template @ _GRADIENT.T
        motions = [across, down, across * _LINE, down * _LINE[:, None], np.full_like(template, 10)]
        self._basis = (np.array(motions) * _TAPER).reshape(len(motions), -1)
        normal = self._basis @ self._basis.T
        self._inverse = np.linalg.inv(normal + np.eye(len(motions)) * (1e-3 * normal[:2, :2].trace() + 1))

    def align(self, picture: Picture, box: Box, error: float = math.inf) -> Alignment:
        """The best fit in position and size, whatever the brightness, within a third of a side of `box`.

        `error` is how many pixels `box` is likely to be off by. A small one saves time.
        """
        if self._contrast < (FLAT * SIZE) ** 2:
            return Alignment(box)
        is_near = error < SHORT_STEP * min(_pixel_size(box))
        fit = self._refine(_sample(picture, box, SIZE), box, SHORT_STEP) if is_near else Alignment(box)
        moved = math.dist(fit.box.center, box.center) + math.dist(fit.box.size, box.size)
        if fit.residual == math.inf:
            fit = self._refine(*self._match(picture, box), LONGEST_STEP)
        elif moved < min(1, *_pixel_size(box)) / 2:
            return fit
        if fit.residual < CLOSE_FIT:
            return self._refine(_sample(picture, fit.box, SIZE), fit.box, LONGEST_STEP)
        return fit

    def _match(self, picture: Picture, box: Box) -> tuple[Floats, Box]:
        """The patch and the box with the least squared difference, once the means are taken out."""
        region = _sample(picture, box, _SPAN)
        region = np.subtract(region, region[_SPAN // 2, _SPAN // 2], order="C")
        variance = _SLIDING @ np.square(region) @ _SLIDING.T - np.square(_SLIDING @ region @ _SLIDING.T)
        patches = np.ndarray((*variance.shape, SIZE, SIZE), np.float32, region, 0, region.strides * 2)
        fit = 2 * (patches.reshape(-1, SIZE**2) @ self._kernel).reshape(variance.shape) - variance
        column, row = (round(place * _PHASES) for place in parabolic_peak(fit, highest_cell(fit)))
        x, y = column / _PHASES - SEARCH_RADIUS, row / _PHASES - SEARCH_RADIUS
        across, down = _pixel_size(box)
        patch = _INTERPOLATIONS[row] @ region @ _INTERPOLATIONS[column].T
        return patch, Box(box.x + x * across, box.y + y * down, *box.size)

    def _refine(self, patch: Floats, box: Box, longest_step: float) -> Alignment:
        """One step of Lucas and Kanade's method, from the `patch` that `box` holds."""
        difference = ((self._template - patch) * _TAPER).ravel()
        explained = self._basis @ difference
        solution = self._inverse @ explained
        x, y, wider, taller, _ = solution.tolist()
        if max(abs(x), abs(y), abs(wider) / 2, abs(taller) / 2) > longest_step:
            return Alignment(box)
        across, down = _pixel_size(box)
        center = box.center[0] + x * across, box.center[1] + y * down
        size = box.width * (1 + wider / (SIZE - 1)), box.height * (1 + taller / (SIZE - 1))
        unexplained = max(float(difference @ difference - solution @ explained), 0)
        # A blob that has gone looks like one that has shrunk, except that it leaves no contrast.
        contrast = min(self._contrast, _contrast(patch))
        return Alignment(Box.around(center, size), math.sqrt(unexplained / contrast))


def _contrast(patch: Floats) -> float:
    """The tapered sum of squared deviations from the mean."""
    values = patch.ravel()
    return float(np.square(values - _WEIGHTS @ values) @ _SQUARED_TAPER) + 1e-6


def _pixel_size(box: Box) -> tuple[float, float]:
    return box.width * MARGIN / SIZE, box.height * MARGIN / SIZE


def _sample(picture: Picture, box: Box, span: int) -> Floats:
    """`span` template pixels a side, around the box's centre."""
    return picture.brightness(box.scaled(MARGIN * span / SIZE), (span, span))
