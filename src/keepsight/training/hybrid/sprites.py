"""Sprites: pictures of one object each, ready to be pasted, and the variants that are made from them."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from keepsight.geometry import Box

Points = NDArray[np.float64]  # (N, 2): x and y
Matrix = NDArray[np.float64]  # (2, 2): a linear map of the plane


@dataclass(frozen=True)
class Sprite:
    """A target in its own surroundings."""

    layers: Tensor  # (4, H, W) in 0..1: RGB, and the mask of what is pasted when it is cut out
    outline: Points  # the target's convex outline, in pixels
    has_mask: bool = True  # if not, the target is a part or a box, and only `outline` says where it is

    @classmethod
    def from_images(cls, colors: Image.Image, mask: Image.Image | None, outline: Points) -> "Sprite":
        """Without a `mask`, the inside of `outline` is what gets pasted."""
        planes = np.dstack([np.asarray(colors), np.asarray(mask or _filled(outline, colors.size))])
        return cls(torch.from_numpy(planes).permute(2, 0, 1).contiguous() / 255, outline, mask is not None)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.layers.shape[2], self.layers.shape[1]

    @property
    def box(self) -> Box:
        """The bounds of the target."""
        return Box(*self.outline.min(0), *np.ptp(self.outline, axis=0))

    def sampled(self, points: Tensor) -> Tensor:
        """(4, h, w): the layers at (h, w, 2) `points`, in pixels. The picture's edges are replicated."""
        grid = points * (2 / torch.tensor(self.size)) - 1
        return grid_sample(self.layers[None], grid[None], padding_mode="border", align_corners=False)[0]

    def background(self) -> Tensor:
        """(3, h, w): the largest strip of the picture beside the target."""
        (width, height), colors = self.size, self.layers[:3]
        left, top, right, bottom = (round(edge) for edge in self.box.clipped(self.size).corners)
        strips = (
            *(colors[:, : max(top, 1)], colors[:, min(bottom, height - 1) :]),
            *(colors[:, :, : max(left, 1)], colors[:, :, min(right, width - 1) :]),
        )
        return max(strips, key=Tensor.numel)


def mask_outline(mask: NDArray[np.bool_]) -> Points:
    """The convex hull of a mask's pixels. The mask must not be empty."""
    rows = np.flatnonzero(mask.any(1))
    ends = mask[rows].argmax(1), mask.shape[1] - mask[rows, ::-1].argmax(1)
    corners = np.concatenate([np.column_stack([x, rows + down]) for x in ends for down in (0, 1)])
    return np.asarray(corners[ConvexHull(corners).vertices], np.float64)


def rounded_outline(box: Box) -> Points:
    """A guess at the outline of what a box holds: between an ellipse and the box, and with its bounds."""
    ring = polar(np.arange(16) * np.pi / 8).T
    return np.asarray(box.center + np.sign(ring) * abs(ring) ** 0.8 * box.size / 2)


def random_part(whole: Sprite, rng: Generator) -> Sprite:
    """A piece of the object, often its top, where heads are; or else any piece of the picture."""
    mask = whole.layers[3].numpy()
    rows, columns = np.nonzero(mask >= mask.max() / 2)
    side = max(8.0, float(np.sqrt(whole.box.area)) * rng.uniform(0.22, 0.62))
    size = side * np.exp(rng.normal(0, 0.22) * np.array([1, -1]))
    kind = rng.random()
    if kind < 0.2:
        center = rng.uniform(0.25, 0.75, 2) * whole.size
    elif kind < 0.62:
        top = columns[rows < rows.min() + size[1]]
        center = np.array([np.median(top), rows.min() + size[1] * rng.uniform(0.45, 0.7)])
    else:
        center = np.column_stack([columns, rows])[rng.integers(len(rows))]
    outline = rounded_outline(Box.around(center, size))
    layers = whole.layers.clone()
    layers[3] = layers[3].maximum(outline_mask(outline, whole.size))
    return Sprite(layers, outline, has_mask=False)


def random_shape(texture: Tensor, size: float, rng: Generator) -> Sprite:
    """A ball, marker, plate or cell about `size` pixels wide: plain, or with a (3, H, W) `texture`."""
    side, corners = round(1.8 * size), rng.choice([32, 4, 7], p=[0.6, 0.25, 0.15])
    radii = size / 2 * np.exp(rng.normal(0, 0.18 * (corners == 7), corners))
    flatness = rng.choice([1, 1, rng.uniform(0.2, 1)])
    angles = np.pi / 4 + np.arange(corners) * 2 * np.pi / corners
    outline = side / 2 + (polar(angles) * radii).T * [1, flatness]
    color = rng.random((3, 1, 1)) if rng.random() < 0.55 else np.full((3, 1, 1), rng.choice([0.06, 0.96]))
    shaded = resized(as_tensor(color + rng.normal(0, 0.086, (1, 3, 3))), (side, side))
    colors = shaded + (resized(texture, (side, side)) - 0.5) * rng.choice([0, 0.2, 0.7])
    return Sprite(torch.cat([colors.clamp(0, 1), outline_mask(outline, (side, side))[None]]), outline)


def repainted(sprite: Sprite, rng: Generator) -> Sprite:
    """A twin in other colours and shades, as a rival player is."""
    shades = (rng.uniform(-0.24, 0.24, (3, 1, 1)) + rng.uniform(-0.43, 0.43, (5, 5))) * rng.uniform(0.5, 1)
    colors = sprite.layers[rng.permutation(3).tolist()] + resized(as_tensor(shades), sprite.size)
    return replace(sprite, layers=torch.cat([colors.clamp(0, 1), sprite.layers[3:]]))


def turned(sprite: Sprite, rng: Generator) -> Sprite:
    """The same outline with another face on one side of it, as when an object turns round."""
    center = as_tensor(sprite.box.center)
    offsets = pixel_centers(sprite.size) - center
    other_face = sprite.sampled(offsets @ as_tensor(random_linear(rng, 2, 0.2) / 1.7) + center)
    across = offsets @ as_tensor(polar(rng.uniform(0, 2 * np.pi)) / np.sqrt(sprite.box.area))
    own = sprite.layers[3] if sprite.has_mask else outline_mask(sprite.outline, sprite.size)
    colors = sprite.layers[:3].lerp(other_face[:3], (6 * (across - rng.uniform(-0.3, 0.1))).clamp(0, 1) * own)
    return replace(sprite, layers=torch.cat([colors, sprite.layers[3:]]))


def random_linear(rng: Generator, turn: float, stretch: float) -> Matrix:
    """A rotation, stretch and shear of unit area. `turn` (radians) and `stretch` are standard deviations."""
    angle, (wide, shear) = rng.normal(0, turn), rng.normal(0, [stretch, stretch / 2])
    rotation = np.column_stack([polar(angle), polar(angle + np.pi / 2)])
    return np.asarray(rotation @ [[np.exp(wide), shear], [0, np.exp(-wide)]])


def polar(angle: ArrayLike) -> NDArray[np.float64]:
    """(2, ...): unit vectors at these angles, in radians."""
    return np.array([np.cos(angle), np.sin(angle)])


def as_tensor(values: ArrayLike) -> Tensor:
    """A float32 tensor."""
    return torch.from_numpy(np.array(values, np.float32))


def pixel_centers(size: tuple[int, int]) -> Tensor:
    """(height, width, 2): x and y, for `size` = (width, height)."""
    return torch.stack(torch.meshgrid(*(torch.arange(count) + 0.5 for count in size), indexing="xy"), -1)


def resized(layers: Tensor, size: tuple[int, int]) -> Tensor:
    """(C, H, W) `layers` as (C, height, width), for `size` = (width, height)."""
    return interpolate(layers[None], size[::-1], mode="bilinear")[0]


def outline_mask(outline: Points, size: tuple[int, int]) -> Tensor:
    """(height, width) in 0..1: the inside of `outline`, for `size` = (width, height)."""
    return torch.from_numpy(np.array(_filled(outline, size))) / 255


def _filled(outline: Points, size: tuple[int, int]) -> Image.Image:
    image = Image.new("L", (2 * size[0], 2 * size[1]))  # drawn larger, for smooth edges
    ImageDraw.Draw(image).polygon((2 * outline).ravel().tolist(), 255)
    return image.reduce(2)
