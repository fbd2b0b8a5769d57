"""What is learned of a target's look: its parts, an online filter, and its colours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.features.engines import Array, Arrays, Crop, Network
from keepsight.features.model import Model, Request, Steps
from keepsight.features.picture import Picture, Pixels
from keepsight.geometry import Box
from keepsight.trackers.hybrid.architectures import search_network
from keepsight.trackers.hybrid.colors import SAMPLES_PER_CELL, TargetColors, color_match
from keepsight.trackers.hybrid.peaks import PEAKS, distance_weights, pick_peaks
from keepsight.trackers.hybrid.settings import HybridSettings
from keepsight.trackers.hybrid.window import CELLS, CENTRAL, CROP, EMBEDDING, FILTER_SIDE, PARTS, Window

SAMPLES = 16  # search images that the filter remembers
GIVEN_SAMPLES = 4  # of those, the places for boxes that the user gave; they are never forgotten
GIVEN_WEIGHT = 0.25  # the least weight that they hold together
CUTOUT_OUTER, CUTOUT_SLOPE = 1.8, 2.2  # the ellipse fades out from 0.6 to 0.9 of its radius
Floats = NDArray[np.float32]
_CELL_COUNTS = np.zeros((1, CELLS), np.float32)  # `Search` reads a count from the length of a slice


class SearchFeatures(NamedTuple):
    """What the network made of one window. Only `peaks` and `colors` have left the device."""

    window: Window
    peaks: Floats  # (count, 5), as `pick_peaks` gives them
    colors: Pixels  # 2 x 2 for each cell of the search image
    maps: Array  # (1, 6 or more, 16, 16), as `Search` gives them
    embedding: Array  # (1, 64, 16, 16)
    filter_features: Array  # (1, 64, 16, 16)
    hidden: Arrays  # what a mask is decoded from; empty unless that was asked for


class Appearance:
    def __init__(self, model: Model, settings: HybridSettings) -> None:
        self._model, self._keeps_hidden = model, settings.decodes_masks
        self._network, self._image_size = search_network(model.format, settings.network)
        self._filter_share = np.full((1, 1), settings.filter_share, np.float32)
        self._parts: Array = np.zeros((1, 2 * PARTS, EMBEDDING), np.float32)  # first, then recent
        self._kernel: Array = np.zeros((1, FILTER_SIDE**2, EMBEDDING), np.float32)
        self._samples: Array = np.zeros((1, EMBEDDING, CELLS**2, SAMPLES), np.float32)
        self._centers = np.zeros((1, 2, SAMPLES), np.float32)
        self._weights = np.zeros(SAMPLES, np.float32)
        self._given = 0
        self.colors, self._color_power = TargetColors(), settings.color_power

    def search(
        self, picture: Picture, window: Window, distance_penalty: float = 0.0, cutout: Box | None = None
    ) -> Steps[SearchFeatures]:
        """Run the network on a window. With a `cutout`, all that lies around that box is replaced first."""
        # Format 1 has whole windows only. On a GPU, one batch of them is quicker than several batches.
        if self._model.format == 1 or self._model.device != "cpu":
            window = Window(window.region)
        size, cells = self._image_size * window.extent.encoded // CELLS, window.extent.scored
        image: Array = Crop(picture, window.image_region, (size, size))
        if cutout:
            image = _on_another_background(image.on_host()[0], window.to_crop(cutout))[None]
        ranking = distance_weights(distance_penalty, cells), *self.colors.cue(window, self._color_power)
        inputs = [image, self._filter_share, *ranking, self._parts, self._kernel]
        if self._model.format > 1:
            inputs += _CELL_COUNTS[:, :cells], _CELL_COUNTS[:, : cells * self._keeps_hidden]
        network = self._model.shared(_searching_network, self._network, self._image_size)
        peaks, colors, maps, embedding, features, *hidden = yield Request(network, inputs, fetched=2)
        return SearchFeatures(window, peaks[0], colors[0], maps, embedding, features, hidden)

    def update_parts(
        self, seen: SearchFeatures, target: Box, first_rate: float, recent_rate: float
    ) -> Steps[None]:
        box = seen.window.to_crop(target)
        place = np.array([[*box.center, *box.size]], np.float32)
        inputs = self._parts, seen.embedding, place, np.array([[first_rate, recent_rate]], np.float32)
        (self._parts,) = yield Request(self._model.network("hybrid-parts"), inputs)

    def update_filter(
        self, seen: SearchFeatures, target: Box, rate: float, given: bool = False
    ) -> Steps[None]:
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
        self._centers[0, :, slot] = seen.window.to_crop(target).center
        chosen = np.array([[slot]], np.int64)
        inputs = self._kernel, self._samples, seen.filter_features, chosen, self._centers, weights[None]
        self._kernel, self._samples = yield Request(self._model.network("hybrid-filter"), inputs)


def _searching_network(model: Model, name: str, image_size: int) -> Network:
    """The network `name`, which also gives the peaks and the colour samples."""
    step = image_size // (CELLS * SAMPLES_PER_CELL)

    def search(
        network: Network,
        pixels: Array,
        share: Array,
        weights: Array,
        table: Array,
        facts: Array,
        *rest: Array,
    ) -> Arrays:
        outputs, samples = network(pixels, *rest), pixels[:, step // 2 :: step, step // 2 :: step]
        if len(rest) > 2 and rest[2].shape[1] == CENTRAL.scored:  # it holds one place
            return pick_peaks(outputs[0], share, weights, 1), samples, *outputs
        weights = weights * color_match(samples, table, facts)
        return pick_peaks(outputs[0], share, weights, PEAKS), samples, *outputs

    return model.network(name).within(search)


def _on_another_background(image: Pixels, box: Box) -> Pixels:
    """Keeps the ellipse inside `box`, and fills the rest with the image, shifted and transposed."""
    line = (np.arange(len(image), dtype=np.float32) + 0.5) * (CROP / len(image))
    across, down = (
        np.square((line - center) / side * 2) for center, side in zip(box.center, box.size, strict=True)
    )
    opacity = np.clip(CUTOUT_OUTER - CUTOUT_SLOPE * (across + down[:, None]), 0, 1)[..., None]
    background = np.roll(image, len(image) // 2, (0, 1)).swapaxes(0, 1)
    return np.asarray(background + opacity * (image.astype(np.float32) - background), np.uint8)
