"""Compositing one view. Lengths are in crop pixels, whatever the resolution that the view is drawn at."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

from keepsight.trackers.hybrid.window import CROP, window_size
from keepsight.training.hybrid.sprites import Matrix, Points, Sprite, as_tensor, pixel_centers

Vector = NDArray[np.float64]


class Placement(NamedTuple):
    """An affine map from a sprite's pixels to crop pixels."""

    linear: Matrix
    shift: Vector
    box: Vector  # (4,): the centre and size of the target that it places

    @classmethod
    def of(cls, outline: Points, pose: Matrix, center: Vector, size_error: Vector) -> "Placement":
        """Shows `outline` at `center`, as a search window would that misjudged the log size so much."""
        points = outline @ pose.T
        low, high = points.min(0), points.max(0)
        zoom = CROP / np.array(window_size(*(high - low) * np.exp(size_error)))
        return cls(zoom[:, None] * pose, center - (low + high) / 2 * zoom, np.r_[center, (high - low) * zoom])

    def sources(self, places: Tensor) -> Tensor:
        """The points of the sprite that show at (..., 2) `places` of the crop."""
        return (places - as_tensor(self.shift)) @ as_tensor(np.linalg.inv(self.linear).T)


class Canvas:
    """A square picture that is painted from back to front, and the mask of what shows of the target."""

    def __init__(self, colors: Tensor, zoom: float) -> None:
        """`colors` is (3, S, S) in 0..1, with `zoom` of its pixels to a crop pixel."""
        self.zoom, self.side = zoom, colors.shape[-1]
        self.colors, self.mask = colors.clone(), torch.zeros(self.side, self.side)
        self.places = _places(self.side, zoom)  # (S, S, 2): each pixel's x and y

    def cover(self, colors: Tensor, opacity: Tensor, area: tuple[slice, slice] = np.s_[:, :]) -> None:
        """Paint (3, h, w) `colors` with (h, w) `opacity` over the rows and columns of `area`."""
        self.colors[:, *area].lerp_(colors, opacity)
        self.mask[area] *= 1 - opacity

    def paste(self, sprite: Sprite, placement: Placement) -> None:
        """Cut a sprite out and paste it. One without a mask brings a little of its surroundings along."""
        center, size = placement.box[:2], placement.box[2:]
        reach = size / 2 * (1 if sprite.has_mask else 1.4) + 2
        (left, top), (right, bottom) = (
            (edge * self.zoom).clip(0, self.side).astype(int) for edge in (center - reach, center + reach)
        )
        if left == right or top == bottom:
            return
        area = np.s_[top:bottom, left:right]
        sources = placement.sources(self.places[area])
        layers = sprite.sampled(sources)
        opacity = layers[3] * inside(sprite, sources)
        if not sprite.has_mask:
            opacity *= ((1.35 - box_radius(self.places[area], placement.box)) / 0.2).clamp(0, 1)
        self.cover(layers[:3], self.feathered(opacity), area)

    def feathered(self, opacity: Tensor) -> Tensor:
        """(h, w) `opacity` with edges that are at least a crop pixel wide."""
        radius = int(self.zoom // 2)
        return avg_pool2d(opacity[None], 2 * radius + 1, 1, radius)[0] if radius else opacity

    def end_frame(self, axis: int, low: float, high: float) -> None:
        """Repeat the last pixels outside `low` to `high` along x (0) or y (1), as at a frame's edge."""
        indices = torch.arange(self.side)
        nearest = indices.clamp(int(low * self.zoom), int(high * self.zoom))
        self.colors = self.colors.index_select(2 - axis, nearest)
        self.mask *= (nearest == indices).unsqueeze(axis)


def inside(sprite: Sprite, sources: Tensor) -> Tensor:
    """(h, w): how many pixels each of (h, w, 2) `sources` lies within the sprite's picture, up to 1."""
    return (sources.minimum(as_tensor(sprite.size) - sources).amin(-1) + 0.5).clamp(0, 1)


def box_radius(places: Tensor, box: Vector) -> Tensor:
    """(h, w): 0 at the centre of a (centre, size) `box`, and 1 on the ellipse that fits in it."""
    return ((places - as_tensor(box[:2])) * as_tensor(2 / box[2:])).square().sum(-1).sqrt()


def motion_blurred(layers: Tensor, spread: float, rng: Generator) -> Tensor:
    """(C, H, W) `layers` smeared along a random line. Each end lies about `spread` pixels from the middle."""
    end = rng.normal(0, spread, 2).clip(-3 * spread, 3 * spread)
    reach, (height, width) = int(np.ceil(abs(end).max())), layers.shape[1:]
    padded = pad(layers, (reach,) * 4, "replicate")
    offsets = reach + np.linspace(-end, end, 2 * reach + 1).round().astype(int)
    total = torch.zeros_like(layers)
    for x, y in offsets:
        total += padded[:, y : y + height, x : x + width]
    return total / len(offsets)


@lru_cache(maxsize=8)
def _places(side: int, zoom: float) -> Tensor:
    return pixel_centers((side, side)) / zoom
