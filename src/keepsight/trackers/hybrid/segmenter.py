"""The target's mask: the network's coarse one, sharpened by the colours in each frame."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keepsight.features.model import Model, Request, Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.trackers.colors import BINS, color_bins
from keepsight.trackers.hybrid.appearance import Floats, SearchFeatures
from keepsight.trackers.hybrid.settings import HybridSettings
from keepsight.trackers.hybrid.window import HIDDEN_SCALES, STRIDE, middle

DECODED = 1.5  # box sides that the decoder sees
POSSIBLE = -4.0  # the logit under which colours cannot bring a place into the mask
LEAST_SHARE = 0.03  # of its box, that the mask of a present target covers
DETAIL = 2  # colour samples a side, for each of the decoder's logits
COLOR_WEIGHT, COLOR_LIMIT = 2.0, 4.0  # for the colours' log odds
EDGE = 0.9  # the logit at a mask's edge; at 0, the decoder takes in a rim of background
COLOR_RATE = 0.15  # for each decoded mask
BOUNDING = -0.5  # the logit from which a place counts towards the mask's bounds
DISAGREEMENT = 0.2  # box sides; a bound further off than this is likelier hidden or merged than right
FITS = 0.5, 0.8  # IoUs of a given box with its mask's bounds, over which the bounds come to be trusted


class Segmenter:
    """Holds the latest decoded mask, and lays it over later boxes until the network runs again."""

    def __init__(self, model: Model, settings: HybridSettings) -> None:
        self._model, self._settings = model, settings
        self._histograms = np.zeros((2, BINS), np.float32)  # of the colours in the mask, and beside it
        self._color_rate = 0.0  # for the next mask that is made
        self._margins = np.zeros(4)  # from the mask's bounds to the user's box, in sides of the bounds
        self._share = 0.0  # of the way from a box to those bounds
        self._logits: Floats
        self._region: Box  # of the logits, in the frame where they were decoded
        self._box: Box  # the tracker's, in that frame
        self._tight: Box  # that box, moved towards the mask's bounds
        self._reach: float  # box sides, outside which nothing is marked

    def decode_given(self, seen: SearchFeatures, box: Box, rate: float) -> Steps[None]:
        """From a box that the user gave. `rate` is the weight of its colours against all earlier ones."""
        yield from self.decode(seen, box)
        bounds = self._bounds()
        self._margins = (np.array(box.corners) - bounds.corners) / (bounds.size * 2)
        trust = 0 if self._settings.lock_size else float(np.interp(bounds.iou(box), FITS, (0, 1)))
        self._share = self._settings.mask_share * trust
        self._tight, self._reach, self._color_rate = box, 1.0, rate

    def decode(self, seen: SearchFeatures, box: Box) -> Steps[None]:
        """Run the mask decoder on the cells around `box`."""
        window, cells = seen.window, middle(seen.window.extent.scored)
        target = window.to_crop(box)
        columns, rows = (
            _span(center / STRIDE - cells.start, DECODED * side / STRIDE, window.extent.scored)
            for center, side in zip(target.center, target.size, strict=True)
        )
        left, top = (STRIDE * (cells.start + span.start) for span in (columns, rows))
        hidden = (
            values[:, rows.start * k : rows.stop * k, columns.start * k : columns.stop * k]
            for values, k in zip(seen.hidden, HIDDEN_SCALES, strict=True)
        )
        place = np.array([[target.center[0] - left, target.center[1] - top, *target.size]], np.float32)
        (outputs,) = yield Request(
            self._model.network(f"hybrid-{self._settings.network}-mask"), (*hidden, place), fetched=1
        )
        logits = outputs[0]
        least = min(max(round(LEAST_SHARE * target.area), 1), logits.size)
        if np.count_nonzero(logits > 1) < least:
            logits = logits + (1 - np.partition(logits.ravel(), -least)[-least])
        self._logits, self._box = logits, box
        self._region = window.to_frame(Box(left, top, *logits.shape[::-1]))
        self._color_rate, self._reach = COLOR_RATE, DECODED
        bounds = self._bounds()
        measured = np.array(bounds.corners) + self._margins * (bounds.size * 2)
        shifts = measured - box.corners
        shifts *= self._share / (1 + np.square(shifts / (box.size * 2) / DISAGREEMENT))
        left, top, right, bottom = (box.corners + shifts).tolist()
        self._tight = Box(left, top, right - left, bottom - top)

    def tightened(self, box: Box) -> Box:
        """The tracker's box in this frame, moved towards the mask's bounds and the user's margins."""
        return _carried(self._tight, self._box, box) if self._share else box

    def mask(self, picture: Picture, box: Box) -> Mask:
        """The mask in this frame, in which the target's box is `box`."""
        rows, columns = _bounding_slices(self._logits > POSSIBLE, 1)
        region = _carried(_part_of(self._region, self._logits, rows, columns), self._box, box)
        coarse = self._logits[rows, columns] - EDGE
        width, height = (
            max(1, min(DETAIL * count, round(side)))
            for count, side in zip(coarse.shape[::-1], region.size, strict=True)
        )
        logits = np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BILINEAR))
        logits = logits + COLOR_WEIGHT * self._color_odds(picture, region, logits)
        return _rasterized(logits, region, box.scaled(self._reach), picture.size)

    def _bounds(self) -> Box:
        return _part_of(self._region, self._logits, *_bounding_slices(self._logits > BOUNDING))

    def _color_odds(self, picture: Picture, region: Box, logits: Floats) -> Floats:
        """For each of the logits' places, the log odds that its colour is the target's."""
        bins = color_bins(picture.crop(region, (logits.shape[1], logits.shape[0])))
        if self._color_rate:
            inside = 1 / (1 + np.exp(-logits.ravel()))
            for histogram, weights in zip(self._histograms, (inside, 1 - inside), strict=True):
                counts = np.bincount(bins.ravel(), weights, BINS) / (weights.sum() + 1)
                histogram += self._color_rate * (counts + 3e-4 - histogram)
            self._color_rate = 0.0
        odds = np.log(self._histograms[0] / self._histograms[1]).clip(-COLOR_LIMIT, COLOR_LIMIT)[bins]
        odds[1:-1] = (odds[:-2] + odds[2:] + 2 * odds[1:-1]) / 4
        odds[:, 1:-1] = (odds[:, :-2] + odds[:, 2:] + 2 * odds[:, 1:-1]) / 4
        return np.asarray(odds)


def _span(center: float, length: float, cells: int) -> range:
    """The cells along one axis that hold `length` cells around `center`."""
    count = min(math.ceil(length) + 1, cells)
    start = min(max(round(center - count / 2), 0), cells - count)
    return range(start, start + count)


def _bounding_slices(marked: NDArray[np.bool_], margin: int = 0) -> tuple[slice, slice]:
    """The rows and the columns in which something is marked. Something must be."""
    rows, columns = (
        slice(max(int(places[0]) - margin, 0), min(int(places[-1]) + 1 + margin, count))
        for places, count in zip(
            (np.flatnonzero(marked.any(1)), np.flatnonzero(marked.any(0))), marked.shape, strict=True
        )
    )
    return rows, columns


def _part_of(region: Box, grid: Floats, rows: slice, columns: slice) -> Box:
    """What those rows and columns cover, of a grid that covers `region`."""
    across, down = region.width / grid.shape[1], region.height / grid.shape[0]
    x, y = region.x + columns.start * across, region.y + rows.start * down
    return Box(x, y, (columns.stop - columns.start) * across, (rows.stop - rows.start) * down)


def _carried(region: Box, old: Box, new: Box) -> Box:
    """`region` after the shift and the zoom that take the box `old` to `new`."""
    across, down = new.width / old.width, new.height / old.height
    x, y = new.x + (region.x - old.x) * across, new.y + (region.y - old.y) * down
    return Box(x, y, region.width * across, region.height * down)


def _rasterized(logits: Floats, region: Box, limit: Box, frame_size: tuple[int, int]) -> Mask:
    """The frame's pixels within `limit` whose logit is positive."""
    left, top = (math.ceil(max(a, round(b), 0)) for a, b in zip(region[:2], limit[:2], strict=True))
    right, bottom = (
        math.floor(min(a, round(b), side))
        for a, b, side in zip(region.corners[2:], limit.corners[2:], frame_size, strict=True)
    )
    if left >= right or top >= bottom:
        return Mask.from_array(np.zeros((1, 1), bool), (0, 0), frame_size)
    levels = Image.fromarray((logits * 16 + 128).clip(0, 255).astype(np.uint8))
    source = (np.array([[left, top], [right, bottom]]) - region[:2]) * levels.size / region.size
    bounds = np.minimum(source, levels.size).ravel().tolist()
    pixels = np.asarray(levels.resize((right - left, bottom - top), Image.Resampling.BILINEAR, bounds))
    return Mask.from_array(pixels >= 128, (left, top), frame_size)
