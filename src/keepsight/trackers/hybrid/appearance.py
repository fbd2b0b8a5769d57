"""Everything that the tracker has learned of its target: parts, a correlation filter and colours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from keepsight.features.engines import Array, on_host
from keepsight.features.model import Model, Request, Steps
from keepsight.features.picture import Picture, Pixels
from keepsight.geometry import Box
from keepsight.trackers.colors import ColorModel, color_bins
from keepsight.trackers.hybrid.architectures import search_network
from keepsight.trackers.hybrid.palette import Palette, likeness, palette_of
from keepsight.trackers.hybrid.window import CELLS, CROP, EMBEDDING, FILTER_SIDE, PARTS, STRIDE, Window

SAMPLES = 16  # crops that the filter remembers
GIVEN_SAMPLES = 4  # of those, the places for boxes that the user gave; they are never forgotten
GIVEN_WEIGHT = 0.25  # the least weight that they hold together
COLOR_STEP = 3  # crop pixels between colour samples
Floats = NDArray[np.float32]
CELL_CENTERS = np.arange(CELLS, dtype=np.float32) * STRIDE + 0.5
_COLOR_PLACES = np.arange(0, CROP, COLOR_STEP, dtype=np.float32) + 0.5


@dataclass(frozen=True)
class Look:
    """One crop, and what the network made of it. Maps are (CELLS, CELLS)."""

    window: Window
    pixels: Pixels
    votes: Floats  # the parts' estimate of each cell's overlap with the target
    response: Floats  # the filter's
    estimates: Floats  # (9, CELLS, CELLS): the head's box, carried box and doubt
    embedding: Array
    features: Array

    @cached_property
    def colors(self) -> NDArray[np.intp]:
        return color_bins(self.pixels[::COLOR_STEP, ::COLOR_STEP])


class Appearance:
    def __init__(self, model: Model, network: str) -> None:
        self._network, self._image_size = search_network(model.format, network)
        self._model = model
        self._parts: Array = np.zeros((1, 2 * PARTS, EMBEDDING), np.float32)  # first, then recent
        self._kernel: Array = np.zeros((1, FILTER_SIDE**2, EMBEDDING), np.float32)
        self._samples: Array = np.zeros((1, EMBEDDING, CELLS**2, SAMPLES), np.float32)
        self._centers = np.zeros((1, 2, SAMPLES), np.float32)
        self._weights = np.zeros(SAMPLES, np.float32)
        self._given = 0
        self._colors = ColorModel()
        self._palette: Palette  # lately
        self._given_palettes: list[Palette] = []
        self._own_chance = 0.5  # the mean chance of the target's own pixels

    def look(self, picture: Picture, window: Window) -> Steps[Look]:
        pixels = picture.crop(window.region, (self._image_size,) * 2)
        inputs = pixels[None], self._parts, self._kernel
        outputs, embedding, features = yield Request(self._model.network(self._network), inputs)
        maps, step = on_host(outputs)[0], self._image_size // CROP
        return Look(window, pixels[::step, ::step], maps[0], maps[1], maps[2:], embedding, features)

    def color_evidence(self, pixels: Pixels, target_area: float) -> Floats:
        """0..1 for each pixel: high for the target's colours, unless they cover far more than its area."""
        bins = color_bins(pixels)
        rarity = np.minimum(2 * (target_area + 1) / np.bincount(bins.ravel())[bins], 1).astype(np.float32)
        evidence: Floats = np.maximum(2 * self._colors.chance(bins) - 1, 0) * rarity
        return evidence

    def color_map(self, look: Look, target: Box) -> Floats:
        """The colour match, 0..1, of a box of the target's size at each cell."""
        across, down = (_bell(CELL_CENTERS[:, None], side) for side in look.window.to_crop(target).size)
        totals = down.sum(1, keepdims=True) * across.sum(1)
        match: Floats = np.minimum(
            down @ self._colors.chance(look.colors) @ across.T / (totals * self._own_chance), 1
        )
        return match

    def palette_match(self, picture: Picture, box: Box) -> float:
        palette = palette_of(picture, box)
        return max(likeness(palette, known) for known in (self._palette, *self._given_palettes))

    def learn_parts(self, look: Look, target: Box, first_rate: float, recent_rate: float) -> Steps[None]:
        box = look.window.to_crop(target)
        place, rates = (
            np.array([[*box.center, *box.size]], np.float32),
            np.array([[first_rate, recent_rate]], np.float32),
        )
        (self._parts,) = yield Request(
            self._model.network("hybrid-parts"), (self._parts, look.embedding, place, rates)
        )

    def learn_filter(self, look: Look, target: Box, rate: float, given: bool = False) -> Steps[None]:
        """A new sample replaces the lightest. A `given` one takes a lasting place, never the first's."""
        if given:
            slot = self._given and 1 + (self._given - 1) % (GIVEN_SAMPLES - 1)
            self._given += 1
        else:
            slot = GIVEN_SAMPLES + int(self._weights[GIVEN_SAMPLES:].argmin())
        weights = self._weights
        weights *= 1 - rate
        weights[slot] = rate
        lasting = weights[: min(self._given, GIVEN_SAMPLES)]
        if lasting.sum() < GIVEN_WEIGHT * weights.sum():
            lasting[:] = GIVEN_WEIGHT * weights.sum() / len(lasting)
        weights /= weights.sum()
        self._centers[0, :, slot] = look.window.to_crop(target).center
        chosen = np.array([[slot]], np.int64)
        inputs = self._kernel, self._samples, look.features, chosen, self._centers, weights[None]
        self._kernel, self._samples = yield Request(self._model.network("hybrid-filter"), inputs)

    def learn_colors(
        self, picture: Picture, look: Look, target: Box, rate: float, given: bool = False
    ) -> None:
        palette = palette_of(picture, target)
        if given:
            self._given_palettes = [
                *self._given_palettes[:1],
                *self._given_palettes[1:][2 - GIVEN_SAMPLES :],
                palette,
            ]
        self._palette = palette if given else self._palette + rate * (palette - self._palette)
        box = look.window.to_crop(target)
        (x, y), (width, height) = box.center, box.size
        inside = (abs(_COLOR_PLACES - y) < height / 2 + COLOR_STEP / 2)[:, None] & (
            abs(_COLOR_PLACES - x) < width / 2 + COLOR_STEP / 2
        )
        core = _bell(y, height)[:, None] * _bell(x, width) * inside
        self._colors.learn(look.colors, core, (~inside).astype(np.float32), rate)
        own = float((self._colors.chance(look.colors) * core).sum() / (core.sum() + 1e-9))
        self._own_chance += rate * (max(own, 0.05) - self._own_chance)


def _bell(center: float | Floats, side: float) -> Floats:
    """Weights for the colour samples along one axis, highest in the middle of a box."""
    weights: Floats = np.exp(np.maximum(((_COLOR_PLACES - center) / side) ** 2 * -6, -20))
    return weights
