"""What the tracker has learned of its target's features: its parts, and an online filter."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from keepsight.features.engines import Array, Arrays, on_host
from keepsight.features.model import Model, Request, Steps
from keepsight.features.picture import Picture, Pixels
from keepsight.geometry import Box
from keepsight.trackers.hybrid.architectures import search_network
from keepsight.trackers.hybrid.colors import color_samples
from keepsight.trackers.hybrid.window import CELLS, CROP, EMBEDDING, FILTER_SIDE, PARTS, Window, middle

SAMPLES = 16  # search images that the filter remembers
GIVEN_SAMPLES = 4  # of those, the places for boxes that the user gave; they are never forgotten
GIVEN_WEIGHT = 0.25  # the least weight that they hold together
CUTOUT_OUTER, CUTOUT_SLOPE = 1.8, 2.2  # the ellipse fades out from 0.6 to 0.9 of its radius
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class SearchFeatures:
    """What the network made of one window. Maps have a value for each of its K x K scored cells."""

    window: Window
    colors: Pixels  # 2 x 2 for each cell of the search image
    votes: Floats  # the parts' estimate of the IoU between each cell's box and the target
    response: Floats  # the filter's
    boxes: Floats  # (4, K, K): cx, cy, w, h in window units
    embedding: Array  # (1, 64, 16, 16)
    filter_features: Array  # (1, 64, 16, 16)
    hidden: Arrays  # what a mask is decoded from; empty unless that was asked for


class Appearance:
    def __init__(self, model: Model, network: str, keeps_hidden: bool) -> None:
        self._model, self._keeps_hidden = model, keeps_hidden
        self._network, self._image_size = search_network(model.format, network)
        self._parts: Array = np.zeros((1, 2 * PARTS, EMBEDDING), np.float32)  # first, then recent
        self._kernel: Array = np.zeros((1, FILTER_SIDE**2, EMBEDDING), np.float32)
        self._samples: Array = np.zeros((1, EMBEDDING, CELLS**2, SAMPLES), np.float32)
        self._centers = np.zeros((1, 2, SAMPLES), np.float32)
        self._weights = np.zeros(SAMPLES, np.float32)
        self._given = 0

    def search(self, picture: Picture, window: Window, cutout: Box | None = None) -> Steps[SearchFeatures]:
        """Run the network on a window. With a `cutout`, all that lies around that box is replaced first."""
        is_format_1 = self._model.format == 1  # its network works on whole windows only
        window = Window(window.region) if is_format_1 else window
        size = self._image_size * window.extent.encoded // CELLS
        image = picture.crop(window.image_region, (size, size))
        if cutout:
            image = _on_another_background(image, window.to_crop(cutout))
        scored = np.zeros((1, window.extent.scored), np.float32)
        inputs = (
            image[None],
            self._parts,
            self._kernel,
            scored,
            scored if self._keeps_hidden else scored[:, :0],
        )
        network = self._model.network(self._network)
        outputs, embedding, features, *hidden = yield Request(network, inputs[:3] if is_format_1 else inputs)
        cells = middle(window.extent.scored)
        maps, colors = on_host(outputs)[0, :, cells, cells], color_samples(image, window)
        return SearchFeatures(window, colors, maps[0], maps[1], maps[2:6], embedding, features, hidden)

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


def _on_another_background(image: Pixels, box: Box) -> Pixels:
    """Keeps the ellipse inside `box`, and fills the rest with the image, shifted and transposed."""
    line = (np.arange(len(image), dtype=np.float32) + 0.5) * (CROP / len(image))
    across, down = (
        np.square((line - center) / side * 2) for center, side in zip(box.center, box.size, strict=True)
    )
    opacity = np.clip(CUTOUT_OUTER - CUTOUT_SLOPE * (across + down[:, None]), 0, 1)[..., None]
    background = np.roll(image, len(image) // 2, (0, 1)).swapaxes(0, 1)
    return np.asarray(background + opacity * (image.astype(np.float32) - background), np.uint8)
