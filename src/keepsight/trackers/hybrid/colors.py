"""What the tracker knows of its target's colours. They rank places, and tell the target from strangers."""

import math

import numpy as np
from numpy.typing import NDArray

from keepsight.features.engines import Array, Arrays, Table, library_of
from keepsight.features.picture import Picture, Pixels
from keepsight.geometry import Box
from keepsight.trackers.colors import ColorModel, color_bins
from keepsight.trackers.hybrid.palette import Palette, bhattacharyya, palette_of
from keepsight.trackers.hybrid.window import CELL_CENTERS, CELLS, CROP, TARGET, Window

SAMPLES_PER_CELL = 2  # a side
GIVEN_PALETTES = 4  # the first box's, and the latest corrections'
GREY_SPREAD = 4  # levels between the channels, within which a picture has no colour
PURE = 0.65  # the purity from which colours alone can outline the target
MAIN_SHARE = 0.75  # of the colours near the target, that must lie in one piece
SOLID = 0.5  # of the usual solidity; colours that are more scattered are not one object's
BLOB_AREAS = 0.65, 1.7  # of the usual one
Floats = NDArray[np.float32]
_STEP = CROP / len(CELL_CENTERS) / SAMPLES_PER_CELL  # window units
_PLACES = np.arange(_STEP / 2, CROP, _STEP, dtype=np.float32) + 0.5
_NEARBY = (np.hypot(_PLACES - CROP / 2, _PLACES[:, None] - CROP / 2) < 1.4 * TARGET).astype(np.float32)
_SQUARED_OFFSETS = Table(np.square(_PLACES - CELL_CENTERS[:, None]))
_APART = abs(_PLACES - _PLACES[:, None]) / _STEP  # samples
_ADJACENT, _SMOOTHING = (_APART < 1.5).astype(np.float32), np.exp(-np.minimum(_APART**2 / 8, 20))


class TargetColors:
    def __init__(self) -> None:
        self._model = ColorModel()
        self._own_probability = 0.5  # the mean foreground probability of the target's own pixels
        self._recent_palette: Palette
        self._given_palettes: list[Palette] = []
        self._blob_area = 1.0  # of the target's own colours, in the frame's pixels
        self._purity = 0.0  # the share of those colours near the target that lay in its box
        self._blob_margin = 1.0  # from the sides of their bounds to those of the box
        self._solidity = 0.0  # of those colours
        self._grey = False  # whether the picture was, when the colours were learned

    def cue(self, window: Window, power: float) -> Arrays:
        """The inputs of `color_match`, for a window."""
        facts = *window.target_size, self._own_probability, power, self._grey
        return self._model.probabilities[None], np.array([facts], np.float32)

    def blob(self, window: Window, samples: Pixels) -> Box | None:
        """The bounds of the target's colours near the window's middle, whichever way the target is turned.

        It is None unless only the target has those colours, and about as much of them shows, in one piece.
        """
        if self._purity < PURE or window.extent.encoded < CELLS or is_grey(samples) != self._grey:
            return None
        bins = color_bins(samples)
        evidence = self._nearby_evidence(bins)
        weights = _main_piece(evidence)
        area = float(weights.sum())
        if not BLOB_AREAS[0] < area * _sample_area(window) / self._blob_area < BLOB_AREAS[1]:
            return None
        if area < MAIN_SHARE * evidence.sum() or _solidity(weights) < SOLID * self._solidity:
            return None
        bounds = self._bounds(bins, weights).scaled(self._blob_margin)
        return window.to_frame(bounds) if bounds.area < 4 * TARGET**2 else None

    def evidence(self, pixels: Pixels, target_area: float, rarity_power: float) -> Floats:
        """0..1 for each pixel: high for the target's colours, unless they cover far more than its area."""
        bins = color_bins(pixels)
        rarity = np.minimum(2 * (target_area + 1) / np.bincount(bins.ravel())[bins], 1).astype(np.float32)
        likeness = np.maximum(2 * self._model.foreground_probability(bins) - 1, 0)
        evidence: Floats = likeness * rarity**rarity_power
        return evidence

    def similarity(self, picture: Picture, samples: Pixels, box: Box) -> float:
        """0..1: how like the target's the colours in `box` are. `samples` are its search window's."""
        palette, known = palette_of(picture, box), (self._recent_palette, *self._given_palettes)
        if is_grey(samples) != self._grey:  # as when a camera changes to night vision
            return max(bhattacharyya(palette.sum(0), each.sum(0)) for each in known)
        return max(bhattacharyya(palette, each) for each in known)

    def learn(
        self, picture: Picture, window: Window, samples: Pixels, target: Box, rate: float, given: bool = False
    ) -> None:
        """Blend in one view of the whole window. The palette of a `given` box is kept as it is."""
        palette, grey = palette_of(picture, target), is_grey(samples)
        if grey != self._grey:
            self._grey, rate = grey, 1.0
        if given:
            self._given_palettes.append(palette)
            del self._given_palettes[1 : 1 - GIVEN_PALETTES]
        self._recent_palette = (
            palette if given else self._recent_palette + rate * (palette - self._recent_palette)
        )
        box = window.to_crop(target)
        (x, y), (width, height) = box.center, box.size
        inside = (abs(_PLACES - y) < (height + _STEP) / 2)[:, None] & (abs(_PLACES - x) < (width + _STEP) / 2)
        core = _gaussian(_PLACES, y, height)[:, None] * _gaussian(_PLACES, x, width) * inside
        bins = color_bins(samples)
        self._model.learn(bins, core, (~inside).astype(np.float32), rate)
        evidence = self._nearby_evidence(bins)
        area, purity = (
            float((evidence * inside).sum()),
            float((evidence * inside).sum() / (evidence.sum() + 1)),
        )
        self._blob_area += max(rate, 0.5) * (area * _sample_area(window) - self._blob_area)
        if area:
            margin = min(max(math.sqrt(box.area / self._bounds(bins, evidence * inside).area), 1), 1.5)
            self._blob_margin += max(rate, 0.5) * (margin - self._blob_margin)
            self._solidity += max(rate, 0.5) * (_solidity(evidence * inside) - self._solidity)
        self._purity += max(rate, 0.5) * (purity * (area > 0.15 * inside.sum()) - self._purity)
        own = float((self._model.foreground_probability(bins) * core).sum() / (core.sum() + 1e-9))
        self._own_probability += rate * (max(own, 0.05) - self._own_probability)

    def _bounds(self, bins: NDArray[np.intp], marked: Floats) -> Box:
        """The box that has the spread of the marked samples. What merely touches the target counts less."""
        weights = marked * self._model.foreground_probability(bins) ** 8
        profiles = np.array([weights.sum(0), weights.sum(1)]) / weights.sum()
        center = profiles @ _PLACES
        variance = (profiles * np.square(_PLACES - center[:, None])).sum(1)
        return Box.around(center, np.sqrt(12 * variance) + _STEP)  # as if they were uniform

    def _nearby_evidence(self, bins: NDArray[np.intp]) -> Floats:
        evidence: Floats = (self._model.foreground_probability(bins) > 0.7) * _NEARBY
        return evidence


def color_match(samples: Array, probabilities: Array, facts: Array) -> Array:
    """(N, 256): for each cell, how well a box of the target's size has its colours, from 0 to 1.

    `samples` is (N, S, S, 3), the others are from `TargetColors.cue`, and all may be on a device.
    """
    xp, rim = library_of(samples), (len(_PLACES) - samples.shape[1]) // 2
    distances = _SQUARED_OFFSETS.beside(samples)[:, rim : len(_PLACES) - rim]
    kernels = xp.exp((distances * (-6 / facts[:, :2] ** 2)[..., None, None]).clip(-20, None))
    kernels = kernels / kernels.sum(3)[..., None]  # (N, 2, cells, samples)
    batch = xp.ones_like(facts[:, :1, None], dtype=xp.int64).cumsum(0) - 1
    means = kernels[:, 1] @ probabilities[batch, color_bins(samples)] @ kernels[:, 0].mT
    power = facts[:, 3:4] * (_are_grey(samples)[:, None] == facts[:, 4:])
    return (means.reshape(len(samples), -1) / facts[:, 2:3]).clip(1e-4, 1) ** power


def _main_piece(marked: Floats) -> Floats:
    """The marked samples that are connected to the place where they lie thickest."""
    piece = np.zeros_like(marked)
    piece.flat[(marked * (_SMOOTHING @ marked @ _SMOOTHING)).argmax()] = 1
    while ((grown := np.minimum(_ADJACENT @ piece + piece @ _ADJACENT, marked)) > piece).any():
        piece = grown
    return np.minimum(piece, marked)


def _solidity(weights: Floats) -> float:
    """How well the marked samples fill the ellipse that has their spread: 1 if they are that ellipse."""
    area = weights.sum() + 1e-6
    x, y = (_PLACES - profile @ _PLACES / area for profile in (weights.sum(0), weights.sum(1)))
    across, down = weights.sum(0) @ x**2 / area + _STEP**2 / 12, weights.sum(1) @ y**2 / area + _STEP**2 / 12
    return float(area * _STEP**2 / (4 * np.pi * np.sqrt(across * down - (y @ weights @ x / area) ** 2)))


def _sample_area(window: Window) -> float:
    return window.region.area / len(_PLACES) ** 2


def is_grey(pixels: Pixels) -> bool:
    """Whether (H, W, 3) pixels have no colour."""
    return bool(_are_grey(pixels[None])[0])


def _are_grey(images: Array) -> Array:
    xp = library_of(images)
    levels = xp.asarray(images[:, ::2, ::2], dtype=xp.int16)
    return xp.amax(abs(levels[..., 1:] - levels[..., :-1]).reshape(len(images), -1), 1) <= GREY_SPREAD


def _gaussian(places: Floats, center: float | Floats, side: float) -> Floats:
    """Weights for the samples along one axis, highest in the middle of a box."""
    weights: Floats = np.exp(np.maximum(((places - center) / side) ** 2 * -6, -20))
    return weights
